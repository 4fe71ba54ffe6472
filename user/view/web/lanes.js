/* The timeline's data: a lane for each task, with a row of slices for each depth. */
/* global data, KINDS */
/* exported readLanes, firstEndingAfter, sliceNear */

/* A row of put_item() in timeline.c. */
function readSlice(row, lanes) {
	const [lane, depth = 0, start = 0, length = 0, name = 0, kind = 0, text = 0, queued = 0,
		waker = 0, startRemark = 0, endRemark = 0] = row;
	const texts = data.strings;

	return {
		lane: lanes[lane], depth, start, end: start + length, queued,
		name: texts[name], kind: KINDS[kind], text: texts[text], waker: lanes[waker - 1],
		startRemark: texts[startRemark], endRemark: texts[endRemark],
		isWait: KINDS[kind] === "waiting" || KINDS[kind] === "pre-empted",
	};
}

/* The slices of a row arrive in order, since none of them overlap. */
function readLanes() {
	const lanes = data.timeline.lanes.map(([id, process, name]) =>
		({ id, process, name: data.strings[name], rows: [], waits: [], marks: [] }));

	for (const row of data.timeline.slices) {
		const slice = readSlice(row, lanes), { rows, waits } = slice.lane;

		while (rows.length <= slice.depth)
			rows.push([]);
		rows[slice.depth].push(slice);
		if (slice.isWait)
			waits.push(slice);
	}
	for (const row of data.timeline.marks) {
		const mark = readSlice(row, lanes);

		mark.lane.marks.push(mark);
	}
	return lanes.sort((a, b) => a.process - b.process || a.id - b.id);
}

/* The index of the first slice from `low` on that ends at `time` or later. */
function firstEndingAfter(slices, time, low = 0) {
	let high = slices.length;

	while (low < high) {
		const middle = (low + high) >> 1;

		if (slices[middle].end < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The slice at a time, or else one within `reach` of it, or else null. */
function sliceNear(slices, time, reach) {
	for (const slack of [0, reach]) {
		const slice = slices[firstEndingAfter(slices, time - slack)];

		if (slice && slice.start <= time + slack)
			return slice;
	}
	return null;
}
