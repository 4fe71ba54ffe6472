/* The table of functions. Its rows are those of put_functions() in page.c. */
/* global data, KINDS, create, formatTime, formatCount */
/* exported FunctionTable */

const ROWS_AT_FIRST = 25;

const COLUMNS = data.sampled ? [
	{ title: "Function", at: 0 },
	{ title: "Est. total", at: 2, format: formatTime, hasBar: true },
	{ title: "Est. self", at: 3, format: formatTime, hasBar: true },
	{ title: "Samples", at: 4, format: formatCount },
] : [
	{ title: "Function", at: 0 },
	{ title: "Total", at: 2, format: formatTime, hasBar: true },
	{ title: "Self", at: 3, format: formatTime, hasBar: true },
	{ title: "Calls", at: 4, format: formatCount },
	{ title: "Mean", at: 5, format: formatTime },
	{ title: "Shortest", at: 6, format: formatTime },
	{ title: "Longest", at: 7, format: formatTime },
];

class FunctionTable {
	/* `choose` is called with the name that was clicked. */
	constructor(table, moreButton, choose) {
		this.table = table;
		this.moreButton = moreButton;
		this.choose = choose;
		this.rows = data.functions.map(([name, losses, ...rest]) => Object.assign(
			[data.strings[name], ...rest], { losses: data.strings[losses] }));
		this.longest = this.rows.length && this.rows[0][2] || 1;
		this.limit = ROWS_AT_FIRST;
		this.matches = this.column = null;
		this.heads = COLUMNS.map((column) => {
			const head = create("th", {}, create("button", {}, column.title));

			head.addEventListener("click", () => this.sort(column));
			return head;
		});
		table.createTHead().append(create("tr", {}, ...this.heads));
		this.body = table.createTBody();
		moreButton.addEventListener("click", () => {
			this.limit *= 4;
			this.draw();
		});
		this.sort(COLUMNS[1]);
	}

	/* Figures begin with the largest, names with the first. A second click reverses that. */
	sort(column) {
		const key = (row) => column.at < row.length ? row[column.at] : -1;

		this.ascends = column === this.column ? !this.ascends : !column.format;
		this.column = column;
		this.rows.sort((a, b) =>
			((key(a) > key(b)) - (key(a) < key(b))) * (this.ascends ? 1 : -1));
		this.heads.forEach((head) => head.removeAttribute("aria-sort"));
		this.heads[COLUMNS.indexOf(column)].setAttribute("aria-sort",
			this.ascends ? "ascending" : "descending");
		this.draw();
	}

	search(matches) {
		this.matches = matches;
		this.draw();
	}

	createRow(row) {
		const name = create("button", { title: row[0] }, create("i"), row[0]);
		const mark = row.losses && create("em", {}, ` [incomplete: ${row.losses}]`);
		const cells = COLUMNS.slice(1).map(({ at, format, hasBar }) => {
			const cell = create("td", {}, at < row.length ? format(row[at]) : "");

			if (hasBar)
				cell.style.setProperty("--bar", `${100 * row[at] / this.longest}%`);
			return cell;
		});

		name.addEventListener("click", () => this.choose(row[0]));
		return create("tr", { class: KINDS[row[1]] },
			create("td", {}, name, mark), ...cells);
	}

	draw() {
		const rows = this.rows.filter((row) => !this.matches || this.matches(row[0]));
		const shown = rows.slice(0, this.limit), rest = rows.length - shown.length;

		this.body.replaceChildren(...shown.map((row) => this.createRow(row)));
		this.moreButton.hidden = !rest;
		this.moreButton.textContent = `Show more (${formatCount(rest)} left)`;
	}
}
