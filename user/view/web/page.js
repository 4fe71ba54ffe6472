/* Fills the web page in, and connects its parts. */
/* global data, KINDS, COUNTED, byId, create, formatTime, formatCount, formatShare, matcher,
   listenForKeys, Flame, Timeline, FunctionTable */

const facts = data.facts.map((pair) => pair.map((text) => data.strings[text]));
const fact = (name) => new Map(facts).get(name) || "";

const createTerms = (pairs) =>
	pairs.flatMap(([term, text]) => [create("dt", {}, term), create("dd", {}, text)]);

function showSummary() {
	const { calls, functions, tasks, lost, gaps, times } = data.summary;
	const whole = times.reduce((sum, time) => sum + time);
	const tile = (label, text, isBad) => create("div", { class: isBad ? "tile bad" : "tile" },
		create("b", {}, text), create("span", {}, label));
	const count = (noun, number, isBad) =>
		tile(number === 1 ? noun : `${noun}s`, formatCount(number), isBad);

	byId("program").textContent = document.title;
	byId("command").textContent = `${fact("cmdline")}\n${data.strings[data.command]}`;
	byId("origin").textContent = ["hostname", "recorded on", "exit status"].map(fact)
		.filter(Boolean).join(" \u00b7 ");
	byId("tiles").append(data.sampled ? tile("estimated processor time", formatTime(whole)) :
		tile("from first call to last", formatTime(data.timeline.length)),
	count(COUNTED, calls), count("function", functions), count("thread", tasks));
	if (!data.sampled)
		byId("tiles").append(count("lost record", lost, lost), count("gap", gaps, gaps));
	times.forEach((time, kind) => {
		if (!time)
			return;
		const text = `${formatTime(time)} \u00b7 ${formatShare(time, whole)}`;

		byId("shares").append(create("i", { class: KINDS[kind], style: `flex: ${time}` }));
		byId("kinds").append(create("li", { class: KINDS[kind] }, create("i"), KINDS[kind],
			create("span", {}, text)));
	});
	byId("caveats").append(...data.caveats.map((caveat) => create("li", {},
		...caveat.split("`").map((part, i) => i % 2 ? create("code", {}, part) : part))));
	byId("facts").append(...createTerms(facts));
}

/* Without a title, hides it. */
function showTip(event, title, pairs) {
	const tip = byId("tip"), { clientWidth, clientHeight } = document.documentElement;

	tip.hidden = !title;
	if (!title)
		return;
	tip.replaceChildren(create("b", {}, title), create("dl", {}, ...createTerms(pairs)));
	const fitsBelow = event.clientY + 20 + tip.offsetHeight < clientHeight;

	tip.style.left = `${Math.min(event.clientX + 14, clientWidth - tip.offsetWidth - 8)}px`;
	tip.style.top = `${event.clientY + (fitsBelow ? 18 : -10 - tip.offsetHeight)}px`;
}

function describeSlice(slice) {
	const isBound = slice.endRemark && slice.endRemark !== "suspended";
	const length = `${isBound ? "at least " : ""}${formatTime(slice.end - slice.start)}`;

	return [
		[slice.isWait ? "cause" : "values", slice.text],
		["duration", slice.kind !== "event" && length],
		["runnable for", slice.queued && formatTime(slice.queued)],
		["at", formatTime(slice.start, 1)],
		["start", slice.startRemark],
		["end", slice.endRemark],
	].filter(([, text]) => text);
}

const flame = new Flame(byId("flame"), {
	drawn() {
		byId("reset").disabled = !flame.isZoomed;
	},
	pointed(frame, event) {
		showTip(event, frame && frame.name, frame && flame.describe(frame));
	},
});

const timeline = new Timeline(byId("lanes"), {
	drawn({ start, end, isZoomed }) {
		byId("view").textContent = formatTime(end - start);
		byId("zoom-out").disabled = byId("whole").disabled = !isZoomed;
	},
	pointed(slice, event) {
		showTip(event, slice && slice.name, slice && describeSlice(slice));
	},
});

const table = new FunctionTable(byId("functions"), byId("more"), (name) => {
	const slice = timeline.longest(name);

	byId("search").value = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
	search();
	if (slice)
		timeline.reveal(slice);
	byId(slice ? "timeline" : "graph").scrollIntoView();
});

function search() {
	const matches = matcher(byId("search").value);

	for (const part of [flame, timeline, table])
		part.search(matches);
	byId("matches").textContent = flame.describeMatches();
}

for (const part of document.querySelectorAll(data.sampled ? ".of-calls" : ".of-samples"))
	part.style.display = "none";
showSummary();
flame.draw();
byId("search").addEventListener("input", search);
byId("reset").addEventListener("click", () => flame.zoom());
byId("zoom-in").addEventListener("click", () => timeline.zoom(2));
byId("zoom-out").addEventListener("click", () => timeline.zoom(0.5));
byId("whole").addEventListener("click", () => timeline.show());
listenForKeys(byId("search"), () => {
	flame.zoom();
	timeline.show();
});
