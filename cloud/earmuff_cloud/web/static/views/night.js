// The answer to "what happened last night?"

import { now } from "../data/link.js";
import { allDevices } from "../data/resources.js";
import { bounds, historyOf, localDay } from "../data/route.js";
import { clock } from "../format.js";
import { html, nothing } from "../screen.js";
import { chips, listening, totalsOf } from "./summary.js";

export const lastNight = () => ({ from: `${localDay(now(), -1)}T22:00`, to: `${localDay(now())}T07:00` });

export function nightCard() {
  const filter = lastNight();
  const { since, until } = bounds(filter);
  const totals = totalsOf(filter);
  if (!totals?.length && !allDevices()?.length) return nothing;
  const over = now() >= until;
  return html`<section id="night">
    <div class="heading">
      <h2>${over ? "Last night" : "Tonight"}</h2>
      <span class="muted">${clock(since)} to ${over ? clock(until) : "now"}</span>
      <a class="aside" href=${historyOf(filter)}>See all</a>
    </div>
    ${totals?.length === 0 ? html`<p>No events.</p>` : chips(totals ?? [], filter)}
    ${listening(filter)}
  </section>`;
}
