// A table of events per class and day, shaded by count. Each count opens its events.

import { link } from "../data/link.js";
import { fetched } from "../data/resources.js";
import { filterQuery, historyOf } from "../data/route.js";
import { colour, date, plural, pretty, sum, weekday, ZONE } from "../format.js";
import { html, nothing } from "../screen.js";
import { dot, empty, scope } from "./parts.js";

const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });

function table({ days, counts }, device) {
  const rows = Object.entries(counts).sort(([, a], [, b]) => sum(b) - sum(a));
  if (!rows.length) {
    return empty(`No events in ${days.length} days`, "Each class that is heard gets a row here, with a column for each day.");
  }
  const most = Math.max(4, ...rows.flatMap(([, row]) => row));
  const noons = days.map((text) => new Date(`${text}T12:00`));
  const dates = noons.map(date);
  const opening = (label, first, last = first) => historyOf({ device, label, from: days[first], to: days.at(last) });
  const cell = (label, n, i) => html`<td .style=${`--heat: ${Math.sqrt(n / most)}`}>${n
    ? html`<a href=${opening(label, i)} title="${pretty(label)}, ${dates[i]}: ${plural(n, "event")}">${short.format(n)}</a>`
    : nothing}</td>`;
  return html`<div class="scroller"><table>
    <thead><tr><th></th>${noons.map((noon, i) =>
      html`<th scope="col"><a href=${opening(null, i)} title=${dates[i]}><span>${weekday(noon)}</span>${noon.getDate()}</a></th>`)}</tr></thead>
    <tbody>${rows.map(([label, row]) => html`<tr .style=${colour(label)}>
      <th scope="row"><a href=${opening(label, 0, -1)}>${dot(label)}${pretty(label)}</a></th>
      ${row.map((n, i) => cell(label, n, i))}
    </tr>`)}</tbody>
  </table></div><p class="swipe muted">Swipe for earlier days.</p>`;
}

export function countsCard(device) {
  const { body } = fetched("counts", [...filterQuery({ device }), ["zone", ZONE]], { on: link.status.newest_event });
  return html`<section id="counts">
    <div class="heading"><h2>Events per day</h2>${scope(device)}</div>
    ${body && table(body, device)}
  </section>`;
}
