/* Paints one picture of the timeline. The work grows with the pixels, not with the slices. */
/* global KINDS, RULER, LANE_HEAD, LANE_ROW, GUTTER, formatTime, shadeOf, firstEndingAfter */
/* exported Painter */

const NARROWEST_ARROW = 6; /* a wait of fewer pixels gets its arrow only under the pointer */

class Painter {
	constructor(timeline) {
		const style = getComputedStyle(timeline.canvas);
		const names = ["paper", "desk", "ink", "faint", "rule", "accent", "alarm", "label"];

		this.timeline = timeline;
		this.pen = timeline.canvas.getContext("2d");
		this.width = timeline.canvas.clientWidth;
		this.grain = timeline.grain;
		this.scrolled = timeline.scroller.scrollTop;
		this.font = style.fontFamily;
		this.colors = {};
		for (const name of [...names, "match", ...KINDS])
			this.colors[name] = style.getPropertyValue(`--${name}`);
	}

	xOf(time) {
		const x = GUTTER + (time - this.timeline.start) / this.grain;

		return Math.min(Math.max(x, GUTTER - 2), this.width + 2);
	}

	fill(color, x, y, width, height) {
		this.pen.fillStyle = this.colors[color];
		this.pen.fillRect(x, y, width, height);
	}

	write(color, text, x, y, room, weight = 400) {
		const pen = this.pen;
		let shown = text.slice(0, room / 4);

		pen.font = `${weight} 11px ${this.font}`;
		pen.fillStyle = this.colors[color];
		for (let width; shown && (width = pen.measureText(shown).width) > room;)
			shown = shown.slice(0, shown.length * room / width);
		pen.fillText(shown === text ? text : `${shown.slice(0, -2)}\u2026`, x, y);
	}

	/* Visits the slices in view, but only one of those that share a pixel. */
	each(slices, visit) {
		const { start, end } = this.timeline;
		let i = firstEndingAfter(slices, start);

		while (i < slices.length && slices[i].start <= end) {
			const x = this.xOf(slices[i].start);
			const width = Math.max(this.xOf(slices[i].end) - x, 1);

			visit(slices[i], x, width);
			i = firstEndingAfter(slices, slices[i].start + this.grain, i + 1);
		}
	}

	paintSlice(slice, x, y, width) {
		const { matches, pointed } = this.timeline;
		const isMatch = matches && matches(slice.name);
		const label = slice.isWait ? slice.text : slice.name + slice.text;

		this.pen.globalAlpha = isMatch ? 1 : 1 - 0.16 * shadeOf(slice.name);
		this.fill(isMatch ? "match" : slice.kind, x, y, width > 3 ? width - 1 : width,
			LANE_ROW - 1);
		this.pen.globalAlpha = 1;
		if (slice.kind === "event")
			this.fill("faint", x - 1, y + 3, 3, LANE_ROW - 7);
		if (width > 30)
			this.write("label", label, Math.max(x, GUTTER) + 4, y + 12, width - 9);
		if (slice.endRemark === "not observed")
			this.fill("alarm", x + width - 2, y, 2, LANE_ROW - 1);
		if (slice === pointed) {
			this.pen.strokeStyle = this.colors.ink;
			this.pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), LANE_ROW - 2);
		}
	}

	/* The strip above a lane's calls: when the task was blocked, and when it was runnable. */
	paintStrip(lane, top) {
		const y = top + LANE_HEAD / 2;

		this.each(lane.rows[0] || [], (slice, x, width) =>
			this.fill("rule", x, y - 1, width, 2));
		this.each(lane.waits, (wait, x, width) => {
			const woken = this.xOf(wait.end - wait.queued);

			this.fill(wait.kind, x, y - 4, width, 8);
			this.fill("pre-empted", woken, y - 4, this.xOf(wait.end) - woken, 8);
		});
	}

	paintLane(lane, top) {
		const first = Math.max(Math.floor(-top / LANE_ROW) - 1, 0);

		this.paintStrip(lane, top);
		for (let depth = first; depth < lane.shownRows; depth++) {
			const y = top + LANE_HEAD + depth * LANE_ROW;

			if (y > this.timeline.height)
				break;
			this.each(lane.rows[depth], (slice, x, width) =>
				this.paintSlice(slice, x, y, width));
		}
		this.each(lane.marks, (mark, x) => {
			this.fill("alarm", x, top + 3, 1, lane.bottom - lane.top - 6);
			this.fill("alarm", x, top + 3, 8, 7);
		});
	}

	paintArrow(wait) {
		const pen = this.pen, x = this.xOf(wait.end - wait.queued);
		const [from, to] = [wait.waker, wait.lane].map((lane) =>
			lane.top - this.scrolled + LANE_HEAD / 2);
		const way = Math.sign(to - from), tip = to - 4 * way;

		if (x < GUTTER || x > this.width)
			return;
		pen.strokeStyle = pen.fillStyle =
			this.colors[wait === this.timeline.pointed ? "ink" : "accent"];
		pen.beginPath();
		pen.moveTo(x, from);
		pen.lineTo(x, tip);
		pen.stroke();
		pen.beginPath();
		pen.arc(x, from, 2.5, 0, 2 * Math.PI);
		pen.moveTo(x, tip);
		pen.lineTo(x - 3.5, tip - 7 * way);
		pen.lineTo(x + 3.5, tip - 7 * way);
		pen.fill();
	}

	paintArrows(lanes) {
		const pointed = this.timeline.pointed;

		for (const lane of lanes)
			this.each(lane.waits, (wait, x, width) => {
				if (wait.waker && width >= NARROWEST_ARROW)
					this.paintArrow(wait);
			});
		if (pointed && pointed.waker)
			this.paintArrow(pointed);
	}

	paintName(lane, top) {
		const hidden = lane.rows.length - lane.shownRows;
		const y = Math.min(Math.max(top, RULER), lane.bottom - this.scrolled - 44);
		const id = lane.id + (lane.id === lane.process ? "" : ` of ${lane.process}`);
		const title = `${lane.shownRows ? "\u25be" : "\u25b8"} ${lane.name}`;

		this.fill("rule", 0, lane.bottom - this.scrolled - 1, this.width, 1);
		this.write("ink", lane.shownRows ? title : `${title} ${lane.id}`, 10,
			Math.max(y, top) + 16, GUTTER - 20, 600);
		if (lane.shownRows)
			this.write("faint", id, 21, Math.max(y, top) + 32, GUTTER - 30);
		if (lane.shownRows && hidden)
			this.write("accent", `${hidden} more level${hidden > 1 ? "s" : ""}`, 21,
				lane.bottom - this.scrolled - 11, GUTTER - 30);
	}

	/* Multiples of 1, 2 or 5 times a power of ten, over a hundred pixels apart. */
	ticks() {
		const least = Math.max(110 * this.grain, 1);
		const power = 10 ** Math.floor(Math.log10(least));
		const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
		const { start, end } = this.timeline, times = [];

		for (let i = Math.ceil(start / step); i * step < end; i++)
			times.push(i * step);
		return times.map((time) => [this.xOf(time), time ? formatTime(time, step) : "0"]);
	}

	paintRuler(ticks) {
		const { drag, height } = this.timeline;

		this.fill("desk", 0, 0, this.width, RULER);
		this.fill("rule", 0, RULER - 1, this.width, 1);
		for (const [x, label] of ticks) {
			this.fill("rule", x, 6, 1, RULER - 6);
			this.write("faint", label, x + 5, 16, 105);
		}
		if (drag && drag.selects) {
			this.pen.globalAlpha = 0.25;
			this.fill("accent", drag.from, 0, drag.to - drag.from, height);
		}
	}

	paint() {
		const { canvas, height } = this.timeline, ticks = this.ticks();
		const lanes = this.timeline.lanes.filter((lane) =>
			lane.bottom > this.scrolled && lane.top < this.scrolled + height);

		canvas.width = this.width * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		this.pen.scale(devicePixelRatio, devicePixelRatio);
		for (const [x] of ticks)
			this.fill("desk", x, 0, 1, height);
		for (const lane of lanes)
			this.paintLane(lane, lane.top - this.scrolled);
		this.paintArrows(lanes);
		this.fill("paper", 0, 0, GUTTER, height);
		this.fill("rule", GUTTER - 1, 0, 1, height);
		for (const lane of lanes)
			this.paintName(lane, lane.top - this.scrolled);
		this.paintRuler(ticks);
	}
}
