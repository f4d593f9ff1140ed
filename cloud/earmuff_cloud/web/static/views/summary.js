// What a stretch of time held, class by class, and whether the devices were listening through it.

import { link, now } from "../data/link.js";
import { allDevices, every, fetched, isLive } from "../data/resources.js";
import { bounds, filterQuery, historyOf } from "../data/route.js";
import { duration, period, plural, pretty, secondsOf, sum, when } from "../format.js";
import { html, nothing } from "../screen.js";
import { dot } from "./parts.js";

export const GAPS = { offline: "Offline", stalled: "Capture stalled", unknown: "No record" };
const MOST_DEVICES = 12;
const GAPS_NAMED = 3;

/** `filter` is as in the address. The most frequent class comes first. */
export function totalsOf(filter) {
  const { body } = fetched("totals", filterQuery({ ...filter, ...bounds(filter) }), { on: link.status.revision });
  return body?.totals.toSorted((a, b) => b.count - a.count);
}

export const chips = (totals, filter) => html`<div class="chips">${totals.map(({ label, count, seconds }) =>
  html`<a class="chip" href=${historyOf({ ...filter, label, page: null })}>
    ${dot(label)}${pretty(label)} <strong>×${count.toLocaleString()}</strong> <span class="lasting muted">${duration(seconds)}</span>
  </a>`)}</div>`;

function missed(device, gaps) {
  if (gaps.every((gap) => gap.state === "unknown")) {
    return html`<p class="note">There is no record of <strong>${device}</strong> listening before ${when(gaps.at(-1).end)}.</p>`;
  }
  const longest = gaps.toSorted((a, b) => secondsOf(b) - secondsOf(a)).slice(0, GAPS_NAMED);
  const named = gaps.filter((gap) => longest.includes(gap)).map((gap) => `${GAPS[gap.state]}: ${period(gap.start, gap.end)}.`);
  const more = gaps.length > GAPS_NAMED ? `And ${plural(gaps.length - GAPS_NAMED, "shorter gap")}.` : "";
  return html`<p class="note">
    Nothing came from <strong>${device}</strong> for ${duration(sum(gaps.map(secondsOf)))}.
    <span class="muted">${named.join(" ")} ${more}</span>
  </p>`;
}

function ruledOut({ device, label }) {
  const limited = (allDevices() ?? []).filter(({ name, rules }) => {
    const rule = (!device || name === device) && Object.hasOwn(rules, label) && rules[label];
    return rule && (!rule.enabled || rule.min_seconds || rule.hours);
  });
  if (!limited.length) return nothing;
  const where = limited.length > GAPS_NAMED ? plural(limited.length, "device") : limited.map(({ name }) => name).join(", ");
  return html`<p class="note">${pretty(label)} is now off, or has a rule, at ${where}. What that leaves out is not stored.</p>`;
}

/** Silence means little without this. */
export const listening = (filter) => html`<div class="listening">${gapsIn(filter)}${ruledOut(filter)}</div>`;

function gapsIn(filter) {
  const { since, until } = bounds(filter);
  const names = filter.device ? [filter.device] : (allDevices() ?? []).map(({ name }) => name);
  if (!names.length || since === null || since >= now()) return nothing;
  if (!isLive() && (until ?? Infinity) > link.liveAt) return nothing;
  if (names.length > MOST_DEVICES) return html`<p class="muted">The history of one device says whether it was listening.</p>`;
  const query = filterQuery({ device: names, since, until });
  const { body, outdated } = fetched("gaps", query, { on: every(10), as: "listening" });
  if (!body || outdated) return nothing;
  const gaps = Map.groupBy(body.gaps, (gap) => gap.device);
  const whole = names.filter((name) => !gaps.has(name));
  const who = whole.length === 1 ? `${whole[0]} was` : `${gaps.size ? "The other" : "All"} ${whole.length} devices were`;
  return html`${[...gaps].map(([device, own]) => missed(device, own))}
    ${whole.length ? html`<p class="muted">${who} listening throughout.</p>` : nothing}`;
}
