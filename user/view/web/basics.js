/* What the flame graph and the web page share. The build joins the scripts into one. */
/* exported data, KINDS, COUNTED, byId, create, formatTime, formatCount, formatShare, shadeOf,
   matcher, listenForKeys */
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const COUNTED = data.sampled ? "sample" : "call";

/* In the order of enum frame_kind. */
const KINDS = ["user", "library", "kernel", "waiting", "pre-empted", "event"];

/* A name that begins with "svg:" is in SVG's namespace. Strings become text, never markup. */
function create(name, attributes = {}, ...children) {
	const isSvg = name.startsWith("svg:");
	const element = document.createElementNS(
		isSvg ? "http://www.w3.org/2000/svg" : "http://www.w3.org/1999/xhtml",
		isSvg ? name.slice(4) : name);

	for (const [key, value] of Object.entries(attributes))
		element.setAttribute(key, value);
	element.append(...children);
	return element;
}

/* With three digits, or else with enough to show a difference of `step`. */
function formatTime(nanoseconds, step = 0) {
	const units = ["ns", "\u00b5s", "ms", "s"];
	let unit = 0;

	while (nanoseconds / 1000 ** unit >= 999.5 && unit < units.length - 1)
		unit++;
	const time = nanoseconds / 1000 ** unit;
	const decimals = step ? Math.ceil(3 * unit - Math.log10(step) - 1e-9) :
		(time < 9.995) + (time < 99.95);

	return `${time.toFixed(unit ? Math.max(decimals, 0) : 0)} ${units[unit]}`;
}

const formatCount = (count) => count.toLocaleString("en-US");

const formatShare = (part, whole) => `${(100 * part / (whole || 1)).toFixed(1)}%`;

/* From 0 to 2, so that neighbours of one kind stand apart. svg.c has the same rule. */
const shadeOf = (name) => name.length % 3;

/* A test of names, or null for no query. A query is a part of a name, or a regular expression. */
function matcher(query) {
	const part = query.toLowerCase();
	const known = new Map();
	let expression;

	if (!query)
		return null;
	try {
		expression = new RegExp(query, "i");
	} catch (error) {
		expression = /(?!)/;
	}
	return (name) => {
		if (!known.has(name))
			known.set(name, name.toLowerCase().includes(part) || expression.test(name));
		return known.get(name);
	};
}

/* A slash leads to the search box. Escape empties that, or else calls `reset`. */
function listenForKeys(box, reset) {
	document.addEventListener("keydown", (event) => {
		if (event.key === "/" && event.target !== box) {
			event.preventDefault();
			box.focus();
			box.select();
		} else if (event.key === "Escape" && box.value) {
			box.value = "";
			box.dispatchEvent(new Event("input"));
		} else if (event.key === "Escape") {
			reset();
		}
	});
}
