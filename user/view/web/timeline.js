/* What the timeline shows, and how it is moved. Its canvas stays put while the lanes scroll. */
/* global data, readLanes, sliceNear, Painter */
/* exported Timeline */

const RULER = 24;
const LANE_HEAD = 24;
const LANE_ROW = 17;
const LANE_GAP = 6;
const GUTTER = 170;
const TALLEST_TIMELINE = 620;
const SHORTEST_VIEW = 20; /* nanoseconds */

class Timeline {
	/* `listener` has drawn(timeline), and pointed(slice or null, event). */
	constructor(scroller, listener) {
		this.scroller = scroller;
		this.canvas = scroller.querySelector("canvas");
		this.listener = listener;
		this.lanes = readLanes();
		this.length = Math.max(data.timeline.length, SHORTEST_VIEW);
		this.start = 0;
		this.end = this.length;
		this.matches = this.pointed = this.drag = null;
		this.usualRows = Math.max(6, Math.floor(30 / this.lanes.length));
		for (const lane of this.lanes)
			lane.shownRows = Math.min(lane.rows.length, this.usualRows);
		this.listen();
		this.layOut();
	}

	layOut() {
		let top = RULER;

		for (const lane of this.lanes) {
			lane.top = top;
			top += LANE_HEAD + lane.shownRows * LANE_ROW + LANE_GAP;
			lane.bottom = top;
		}
		this.height = Math.min(top, TALLEST_TIMELINE);
		this.canvas.style.height = this.scroller.style.height = `${this.height}px`;
		this.canvas.parentNode.style.height = `${top}px`;
		this.draw();
	}

	get isZoomed() {
		return this.end - this.start < this.length;
	}

	/* Nanoseconds to a pixel. */
	get grain() {
		return (this.end - this.start) / Math.max(this.canvas.clientWidth - GUTTER, 1);
	}

	timeAt(x) {
		return this.start + (x - GUTTER) * this.grain;
	}

	show(start = 0, end = this.length) {
		const span = Math.min(Math.max(end - start, SHORTEST_VIEW), this.length);

		this.start = Math.min(Math.max((start + end - span) / 2, 0), this.length - span);
		this.end = this.start + span;
		this.draw();
	}

	zoom(factor, time = (this.start + this.end) / 2) {
		const ratio = Math.max(1 / factor, SHORTEST_VIEW / (this.end - this.start));

		this.show(time - (time - this.start) * ratio, time + (this.end - time) * ratio);
	}

	pan(time) {
		this.show(this.start + time, this.end + time);
	}

	reveal(slice) {
		const margin = (slice.end - slice.start) / 10, lane = slice.lane;

		if (slice.depth >= lane.shownRows)
			lane.shownRows = lane.rows.length;
		this.pointed = slice;
		this.layOut();
		this.scroller.scrollTop = Math.max(lane.top - RULER,
			lane.top + slice.depth * LANE_ROW - this.height / 2);
		this.show(slice.start - margin, slice.end + margin);
	}

	longest(name) {
		const length = (slice) => slice ? slice.end - slice.start : -1;
		let best = null;

		for (const lane of this.lanes)
			for (const row of lane.rows)
				for (const slice of row)
					if (slice.name === name && length(slice) > length(best))
						best = slice;
		return best;
	}

	search(matches) {
		this.matches = matches;
		this.draw();
	}

	/* Some rows, then all, then none. */
	fold(lane) {
		const all = lane.rows.length;

		if (!lane.shownRows)
			lane.shownRows = Math.min(all, this.usualRows);
		else
			lane.shownRows = lane.shownRows < all ? all : 0;
		this.layOut();
	}

	laneAt(event) {
		const y = event.offsetY + this.scroller.scrollTop;

		return event.offsetY >= RULER && this.lanes.find((lane) => y < lane.bottom);
	}

	sliceAt(event) {
		const lane = this.laneAt(event), time = this.timeAt(event.offsetX);

		if (!lane || event.offsetX < GUTTER)
			return null;
		const y = event.offsetY + this.scroller.scrollTop - lane.top - LANE_HEAD;
		const depth = Math.floor(y / LANE_ROW), reach = 3 * this.grain;

		if (y < 0)
			return sliceNear(lane.marks, time, 2 * reach) ||
				sliceNear(lane.waits, time, reach);
		return depth < lane.shownRows ? sliceNear(lane.rows[depth], time, reach) : null;
	}

	listen() {
		const on = (type, handler) => this.canvas.addEventListener(type,
			(event) => handler.call(this, event), { passive: false });

		on("pointerdown", this.press);
		on("pointermove", this.move);
		on("pointerup", this.release);
		on("pointercancel", () => { this.drag = null; });
		on("pointerleave", (event) => this.point(null, event));
		on("dblclick", (event) => this.sliceAt(event) && this.reveal(this.sliceAt(event)));
		on("wheel", this.turn);
		on("keydown", this.type);
		this.scroller.addEventListener("scroll", () => this.draw());
		new ResizeObserver(() => this.draw()).observe(this.scroller);
		matchMedia("(prefers-color-scheme: dark)").addListener(() => this.draw());
	}

	press(event) {
		const x = event.offsetX;

		if (event.button)
			return;
		if (x >= GUTTER) {
			const selects = event.shiftKey || event.offsetY < RULER;

			this.drag = { from: x, to: x, selects };
			this.canvas.setPointerCapture(event.pointerId);
		} else if (this.laneAt(event)) {
			this.fold(this.laneAt(event));
		}
	}

	move(event) {
		const drag = this.drag, x = event.offsetX;

		this.canvas.style.cursor = x < GUTTER ? "pointer" :
			event.offsetY < RULER ? "col-resize" : "";
		this.point(drag ? null : this.sliceAt(event), event);
		if (!drag)
			return;
		this.pan(drag.selects ? 0 : (drag.to - x) * this.grain);
		drag.to = drag.selects ? Math.max(x, GUTTER) : x;
	}

	release() {
		const { from, to, selects } = this.drag || {};

		this.drag = null;
		if (selects && Math.abs(to - from) > 3)
			this.show(this.timeAt(Math.min(from, to)), this.timeAt(Math.max(from, to)));
		else
			this.draw();
	}

	point(slice, event) {
		this.listener.pointed(slice, event);
		if (slice !== this.pointed)
			this.draw();
		this.pointed = slice;
	}

	turn(event) {
		const unit = event.deltaMode ? 30 : 1;

		if (event.ctrlKey || event.metaKey)
			this.zoom(Math.exp(-event.deltaY * unit / 200),
				this.timeAt(Math.max(event.offsetX, GUTTER)));
		else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
			this.pan(event.deltaX * unit * this.grain);
		else
			return;
		event.preventDefault();
	}

	type(event) {
		const step = (this.end - this.start) / 8;
		const key = { "+": "w", "-": "s", ArrowLeft: "a", ArrowRight: "d" }[event.key];
		const action = {
			w: () => this.zoom(1.5), s: () => this.zoom(1 / 1.5),
			a: () => this.pan(-step), d: () => this.pan(step),
		}[key || event.key];

		if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
			event.preventDefault();
			action();
		}
	}

	draw() {
		cancelAnimationFrame(this.request);
		this.request = requestAnimationFrame(() => new Painter(this).paint());
		this.listener.drawn(this);
	}
}
