// A table of events per class and day, shaded by count.

import { byId, el, empty, fill } from "./dom.js";
import { date, hue, pretty, weekday } from "./format.js";

const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export function drawCounts({ days, counts }) {
  const rows = Object.entries(counts).sort(([, a], [, b]) => sum(b) - sum(a));
  if (!rows.length) {
    const hint = "Each class that is heard gets a row here, with a column for each day.";
    return fill(byId("counts"), empty(`No events in ${days.length} days`, hint));
  }
  const most = Math.max(4, ...rows.flatMap(([, row]) => row));
  const dates = days.map((text) => new Date(`${text}T12:00`));
  const head = dates.map((d) =>
    el("th", { scope: "col", title: date(d) }, el("span", {}, weekday(d)), d.getDate()),
  );
  const body = rows.map(([label, row]) =>
    el(
      "tr", { vars: { hue: hue(label) } },
      el("th", { scope: "row" }, el("span.dot", {}), pretty(label)),
      row.map((n) =>
        el("td", { title: n, vars: { heat: Math.sqrt(n / most) } }, n > 0 && short.format(n)),
      ),
    ),
  );
  const table = el("table", {}, el("thead", {}, el("tr", {}, el("th", {}), head)), el("tbody", {}, body));
  fill(byId("counts"), table);
}
