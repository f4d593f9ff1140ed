// A track with a mark for each step that has events, and hatching where nothing could be heard.

import { asOf, link } from "../data/link.js";
import { every, fetched } from "../data/resources.js";
import { filterQuery, historyOf, localTime } from "../data/route.js";
import { clock, colour, period, plural, pretty, second, weekday, when } from "../format.js";
import { guard, html, nothing } from "../screen.js";
import { GAPS } from "./summary.js";

/** By hours. Steps and ticks are in minutes. */
export const SPANS = new Map([
  [1, { name: "1 h", step: 1, tick: 15 }],
  [24, { name: "24 h", step: 15, tick: 360 }],
  [168, { name: "7 d", step: 120, tick: 1440 }],
]);
const REACH_PIXELS = 24;
const NONE = [];

function ticksOf(since, until, minutes) {
  const time = new Date(new Date(since).setHours(0, 0, 0, 0));
  const found = [];
  for (; time < until; time.setMinutes(time.getMinutes() + minutes)) found.push(+time);
  return found;
}

/** It ends on a whole step of the local clock, so that marks keep their places. */
export function timelineOf(names, hours, latest) {
  const { step, tick } = SPANS.get(hours);
  const [length, stepMs] = [hours * 36e5, step * 6e4];
  // A fast replay stamps its events ahead of the clock, and they belong on the timeline too.
  const starts = latest.map((event) => +new Date(event.start)).filter((start) => start < asOf() + length / 2);
  const offset = new Date().getTimezoneOffset() * 6e4;
  const until = (Math.floor((Math.max(asOf(), ...starts) - offset) / stepMs) + 1) * stepMs + offset;
  const since = until - length;
  const query = filterQuery({ device: names, since, until });
  const { body } = fetched("timeline", [...query, ["steps", length / stepMs]], { on: link.status.newest_event });
  const gaps = fetched("gaps", query, { on: every(10) }).body?.gaps ?? NONE;
  const at = (time) => Math.max(0, Math.min(1, (new Date(time) - since) / length));
  return { since, until, stepMs, hours, at, gaps, marks: body?.marks ?? NONE, ticks: ticksOf(since, until, tick) };
}

/** A time stands at its tick, and a day's name in the middle of the day. */
export function axis({ ticks, hours, at }) {
  const [text, shift] = hours > 24 ? [weekday, 12 * 36e5] : [clock, 0];
  const inside = ticks.map((time) => time + shift).filter((time) => at(time) > 0.04 && at(time) < 0.96);
  return html`<div class="axis">${inside.map((time) => html`<span .style=${`--at: ${at(time)}`}>${text(time)}</span>`)}</div>`;
}

/** The classes of one step share its height, with an alarm on top. */
function mark({ at, stepMs }, filter, start, classes) {
  classes.sort((a, b) => (b.label === "alarm") - (a.label === "alarm"));
  const lines = classes.map(({ label, count, first }) =>
    `${pretty(label)}: ${count > 1 ? `${plural(count, "event")} from ` : ""}${when(first, second)}`);
  const href = historyOf({ ...filter, from: localTime(start), to: localTime(start + stepMs) });
  return html`<a class="mark" href=${href} title=${lines.join("\n")} tabindex="-1"
    .style=${`--at: ${at(start)}; --to: ${at(start + stepMs)}`}>${classes.map(({ label }) => html`<b .style=${colour(label)}></b>`)}</a>`;
}

function gap({ at }, { device, state, start, end }) {
  const href = historyOf({ device, from: localTime(new Date(start)), to: localTime(+new Date(end) + 59_999) });
  return html`<a class="gap ${state}" href=${href} title="${GAPS[state]}: ${period(start, end)}" tabindex="-1"
    .style=${`--at: ${at(start)}; --to: ${at(end)}`}></a>`;
}

/** A mark is narrower than a finger. */
function openNearest(event) {
  if (event.target.closest(".mark")) return;
  const distance = (node) => Math.abs(node.getBoundingClientRect().x + node.offsetWidth / 2 - event.clientX);
  const [nearest] = [...event.currentTarget.querySelectorAll(".mark")].sort((a, b) => distance(a) - distance(b));
  if (!nearest || distance(nearest) > REACH_PIXELS) return;
  event.preventDefault();
  location.hash = nearest.hash;
}

/** The track of a device, or of one of its classes, and beside it the number of its events. */
export const track = (timeline, device, label) =>
  guard([timeline.marks, timeline.gaps, timeline.since, timeline.hours], () => drawTrack(timeline, device, label));

function drawTrack(timeline, device, label) {
  const { since, stepMs } = timeline;
  const marks = timeline.marks.filter((one) =>
    one.device === device && (!label || one.label === label) && new Date(one.first) >= since);
  const total = marks.reduce((sum, { count }) => sum + count, 0);
  const steps = [...Map.groupBy(marks, ({ first }) => since + Math.floor((new Date(first) - since) / stepMs) * stepMs)];
  const all = historyOf({ device, label, from: localTime(timeline.since), to: localTime(timeline.until) });
  return html`
    <div class="track" @click=${openNearest}>
      ${timeline.gaps.filter((one) => one.device === device).map((one) => gap(timeline, one))}
      ${timeline.ticks.map((time) => (time > timeline.since ? html`<i .style=${`--at: ${timeline.at(time)}`}></i>` : nothing))}
      ${steps.map(([start, classes]) => mark(timeline, { device, label }, start, classes))}
    </div>
    <a class="total" href=${all} aria-label=${plural(total, "event")}>${total.toLocaleString()}</a>`;
}
