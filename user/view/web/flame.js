/* Draws the flame graph, callers on top. Positions are percentages, so any width will do. */
/* global data, KINDS, COUNTED, create, formatTime, formatCount, formatShare, shadeOf */
/* exported Flame */

/* As svg.c has them. */
const FLAME_ROW = 18;
const FLAME_MOST_ROWS = 200;
const FLAME_NARROWEST = 0.05;
const FLAME_NARROWEST_OUTLINED = 0.2;
const FLAME_NARROWEST_NAMED = 2;

const FLAME_MOST_CALLERS = 40;

/* The rows are those of flame_put_data(). A frame's callees follow it, up to its `end`. */
function readFrames(rows) {
	const path = [];

	return rows.map((row, index) => {
		const [depth, name, kind, width, total, self, calls, unobserved] = row;
		const other = row.length > 8 && { total: row[8], self: row[9], calls: row[10] };
		const parent = path[depth - 1];
		const start = parent ? parent.taken : 0;

		while (path.length > depth)
			path.pop().end = index;
		if (parent)
			parent.taken += width;
		path.push({
			index, depth, parent, start, width, total, self, calls, unobserved, other,
			name: data.strings[name], kind: KINDS[kind], taken: start, end: rows.length,
			color: other ? `change${row[11]}` : KINDS[kind],
		});
		return path[depth];
	});
}

function formatChange(before, after, format) {
	const percent = before && Math.round(100 * (after - before) / before);
	const change = percent ? ` (${percent > 0 ? "+" : ""}${percent}%)` : "";

	return `${format(before)} \u2192 ${format(after)}${change}`;
}

class Flame {
	/* `listener` has drawn(height), and pointed(frame or null, event). */
	constructor(element, listener) {
		this.element = element;
		this.listener = listener;
		this.frames = readFrames(data.flame);
		this.focus = this.frames[0];
		this.matches = null;
		this.shown = new Map();
		element.addEventListener("click", (event) => {
			if (this.frameAt(event))
				this.zoom(this.frameAt(event));
		});
		element.addEventListener("mousemove",
			(event) => listener.pointed(this.frameAt(event), event));
		element.addEventListener("mouseleave", (event) => listener.pointed(null, event));
	}

	frameAt(event) {
		return this.shown.get(event.target.closest(".frame")) || null;
	}

	get isZoomed() {
		return this.focus.index > 0;
	}

	zoom(frame = this.frames[0]) {
		this.focus = frame;
		this.draw();
	}

	search(matches) {
		this.matches = matches;
		for (const [element, frame] of this.shown)
			element.classList.toggle("match", this.isMatch(frame));
	}

	isMatch(frame) {
		return Boolean(this.matches && frame.index && this.matches(frame.name));
	}

	/* The time in matching frames counts once, however they nest. */
	describeMatches() {
		let count = 0, width = 0, end = 0;

		if (!this.matches)
			return "";
		for (const frame of this.frames.filter((each) => this.isMatch(each))) {
			count++;
			width += frame.index < end ? 0 : frame.width;
			end = Math.max(end, frame.end);
		}
		if (!count)
			return "no match";
		return `${formatCount(count)} frame${count === 1 ? "" : "s"}, ` +
			`${formatShare(width, this.frames[0].width)} of the time`;
	}

	/* Pairs of a label and a text. */
	describe(frame) {
		const { total, self, calls, other, unobserved } = frame;
		const share = formatShare(total, this.frames[0].total);
		const bound = unobserved ? "at least " : data.sampled ? "about " : "";
		const figures = other ? [
			["total", formatChange(total, other.total, formatTime)],
			["self", formatChange(self, other.self, formatTime)],
			[`${COUNTED}s`, formatChange(calls, other.calls, formatCount)],
		] : [
			["total", `${bound}${formatTime(total)} (${share})`],
			["self", formatTime(self)],
			[`${COUNTED}s`, formatCount(calls)],
		];

		if (unobserved)
			figures.push(["ends not observed", formatCount(unobserved)]);
		return frame.index ? figures : figures.slice(0, 1);
	}

	addFrame(frame, row, x, width, role) {
		const roles = [frame.color, role, !frame.other && `shade${shadeOf(frame.name)}`,
			width < FLAME_NARROWEST_OUTLINED && "thin", frame.unobserved && "bound",
			this.isMatch(frame) && "match"];
		const element = create("svg:svg", {
			class: ["frame", ...roles.filter(Boolean)].join(" "),
			x: `${x}%`, y: row * FLAME_ROW, width: `${width}%`, height: FLAME_ROW,
		}, create("svg:rect", { width: "100%", height: "100%", rx: 3 }));

		if (width >= FLAME_NARROWEST_NAMED)
			element.append(create("svg:text", { x: 5, y: 13 }, frame.name));
		this.shown.set(element, frame);
		this.element.append(element);
	}

	/* The whole, and the nearest callers of the focus. Returns how many rows they take. */
	drawCallers() {
		const callers = [];

		for (let frame = this.focus.parent; frame; frame = frame.parent)
			if (callers.length < FLAME_MOST_CALLERS || !frame.parent)
				callers.unshift(frame);
		callers.forEach((frame, row) => this.addFrame(frame, row, 0, 100, "caller"));
		return callers.length;
	}

	draw() {
		const { focus, frames } = this;
		const scale = 100 / (focus.width || 1);

		this.shown.clear();
		this.element.replaceChildren();
		const top = this.drawCallers();
		let rows = top + 1;

		this.addFrame(focus, top, 0, 100);
		for (let i = focus.index + 1; i < focus.end; i++) {
			const frame = frames[i], level = frame.depth - focus.depth;

			if (frame.width * scale < FLAME_NARROWEST || level >= FLAME_MOST_ROWS) {
				i = frame.end - 1;
				continue;
			}
			this.addFrame(frame, top + level, (frame.start - focus.start) * scale,
				frame.width * scale);
			rows = Math.max(rows, top + level + 1);
		}
		this.element.setAttribute("height", rows * FLAME_ROW);
		this.listener.drawn(rows * FLAME_ROW);
	}
}
