/* Brings the flame graph in a file of its own to life. */
/* global byId, create, matcher, listenForKeys, Flame */

const picture = document.documentElement;
const statusLine = byId("status");
const about = statusLine.textContent;
const hint = create("svg:title");
const matchLine = create("svg:text", { id: "matches", x: "99%", y: 72, "text-anchor": "end" });
const searchBox = create("input",
	{ id: "search", type: "search", placeholder: "Search ( / )", "aria-label": "Search" });
const resetButton = create("button", { id: "reset" }, "Reset zoom");

const flame = new Flame(byId("flame"), {
	drawn(height) {
		picture.setAttribute("height", flame.element.y.baseVal.value + height + 12);
		resetButton.disabled = !flame.isZoomed;
	},
	pointed(frame, event) {
		if (!frame) {
			statusLine.textContent = about;
			return;
		}
		const lines = [frame.name, ...flame.describe(frame).map((pair) => pair.join(" "))];

		statusLine.textContent = lines.join(" \u00b7 ");
		hint.textContent = lines.join("\n");
		event.target.closest(".frame").append(hint);
	},
});

picture.setAttribute("width", "100%");
picture.append(matchLine, create("svg:foreignObject", { y: 8, width: "100%", height: 30 },
	create("div", { id: "controls" }, resetButton, searchBox)));
resetButton.addEventListener("click", () => flame.zoom());
searchBox.addEventListener("input", () => {
	flame.search(matcher(searchBox.value));
	matchLine.textContent = flame.describeMatches();
});
listenForKeys(searchBox, () => flame.zoom());
flame.draw();
