// All stored events, a page at a time. `page` in the address lists the pages that led to this one.

import { address } from "../data/api.js";
import { link } from "../data/link.js";
import { fetched } from "../data/resources.js";
import { bounds, filterQuery, historyOf, route } from "../data/route.js";
import { duration, plural, sum } from "../format.js";
import { html, nothing } from "../screen.js";
import { eventRows } from "./feed.js";
import { filters } from "./filters.js";
import { empty } from "./parts.js";
import { chips, listening, totalsOf } from "./summary.js";

const PAGE_ROWS = 100;

function pager(filter, pages, { events, next_page: next }) {
  if (!pages.length && !next) return nothing;
  const turn = (text, to) => (to ? html`<a class="chip" href=${historyOf({ ...filter, page: to.join(".") })}>${text}</a>` : html`<span></span>`);
  const before = pages.length * PAGE_ROWS;
  return html`<nav class="pager" aria-label="Pages">
    ${turn("Newer", pages.length && pages.slice(0, -1))}
    <span class="muted">${events.length ? `${(before + 1).toLocaleString()} to ${(before + events.length).toLocaleString()}` : ""}</span>
    ${turn("Older", next && [...pages, next])}
  </nav>`;
}

function results(filter) {
  const { since, until } = bounds(filter);
  if ([since, until].some(Number.isNaN)) return empty("These dates cannot be read", "Choose them again.");
  if (since !== null && until !== null && since >= until) return empty("This period ends before it begins", "Choose a later end.");
  const pages = filter.page?.split(".") ?? [];
  const query = filterQuery({ ...filter, since, until });
  const paged = [...query, ["limit", PAGE_ROWS], ...pages.slice(-1).map((page) => ["page", page])];
  const { body, error } = fetched("events", paged, { on: link.status.revision });
  if (error?.status === 400) return empty("This address cannot be read", error.message);
  const totals = totalsOf(filter);
  const [count, seconds] = ["count", "seconds"].map((key) => sum((totals ?? []).map((total) => total[key])));
  return html`
    <div class="heading">
      <h2 id="total">${totals ? plural(count, "event") : "Events"}${count ? html`<span class="muted">, ${duration(seconds)} in all</span>` : nothing}</h2>
      ${count ? html`<a class="aside" href=${address("api/events.csv", query)}>Export CSV</a>` : nothing}
    </div>
    ${totals?.length > 1 ? chips(totals, filter) : nothing}
    ${listening(filter)}
    <ol id="events" aria-label="Events, newest first">${eventRows(body?.events ?? [])}</ol>
    ${body?.events.length === 0 ? empty("No events match", "Try a longer period, or all devices and classes.") : nothing}
    ${body && pager(filter, pages, body)}`;
}

export function history() {
  const { device, label, from, to, page } = route();
  const filter = { device, label, from, to, page };
  return html`<main class="history">${filters(filter)}<section id="results">${results(filter)}</section></main>`;
}
