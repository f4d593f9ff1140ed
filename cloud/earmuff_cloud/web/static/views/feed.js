// Events as a list by day, and the card with the latest.

import { link } from "../data/link.js";
import { fetched, isLive } from "../data/resources.js";
import { filterQuery, historyOf } from "../data/route.js";
import { day, duration, pretty, second, secondsOf } from "../format.js";
import { html, nothing, repeat } from "../screen.js";
import { dot, empty, scope } from "./parts.js";

const FEED_ROWS = 30;

function row(event) {
  const ongoing = event.ongoing && isLive();
  return html`<li class="event ${ongoing ? "ongoing" : ""}">
    ${dot(event.label)}
    <strong>${pretty(event.label)}</strong>
    <span class="where muted">${event.device}</span>
    <time datetime=${event.start}>${second(event.start)}</time>
    <span class="lasted muted">${ongoing ? "now · " : ""}${duration(secondsOf(event))}</span>
  </li>`;
}

export function eventRows(events) {
  const days = events.map((event) => day(event.start));
  const heading = (i) => (days[i] === days[i - 1] ? nothing : html`<li class="day">${days[i]}</li>`);
  return repeat(events, (event) => event.id, (event, i) => html`${heading(i)}${row(event)}`);
}

/** The cloud puts them in order, so a backlog lands where it belongs. */
export const latestEvents = (device) =>
  fetched("events", [...filterQuery({ device }), ["limit", FEED_ROWS]], { on: link.status.revision, as: "feed", restMs: 250 }).body;

export function feedCard(device) {
  const found = latestEvents(device);
  const hint = "A bark, a knock or an alarm appears here as it happens. Speech is not an event.";
  return html`<section id="feed-card">
    <div class="heading"><h2>Latest events</h2>${scope(device)}<a class="aside" href=${historyOf({ device })}>See all</a></div>
    <ol id="feed" tabindex="0" aria-label="Events, newest first">
      ${eventRows(found?.events ?? [])}
      ${found?.events.length === 0 ? html`<li>${empty("Nothing heard yet", hint)}</li>` : nothing}
      ${found?.next_page ? html`<li class="more"><a href=${historyOf({ device })}>Older events are in the history</a></li>` : nothing}
    </ol>
  </section>`;
}
