// Draws the marks of /api/timeline on a track, and the axis under it.

import { el } from "./dom.js";
import { clock, date, hue, plural, pretty, weekday } from "./format.js";

export const STEPS = 168;
const HOUR_MS = 36e5;

/** A span that holds `newest` and ends on a whole step, so that marks keep their places. */
export function span(hours, newest) {
  const step = (hours * HOUR_MS) / STEPS;
  const until = Math.ceil(newest / step + 1) * step;
  return { since: until - hours * HOUR_MS, until, step, hours };
}

function ticks({ since, until, hours }) {
  const [everyMinutes, text] = hours > 24 ? [1440, weekday] : [hours > 1 ? 360 : 15, clock];
  const time = new Date(new Date(since).setHours(0, 0, 0, 0));
  const found = [];
  for (; time < until; time.setMinutes(time.getMinutes() + everyMinutes)) {
    if (time > since) found.push({ at: (time - since) / (until - since), text: text(time) });
  }
  return found;
}

export function axis(shown) {
  const inside = ticks(shown).filter(({ at }) => at > 0.05 && at < 0.95);
  return el("div.axis", {}, inside.map(({ at, text }) => el("span", { vars: { at } }, text)));
}

export function track(shown, marks) {
  const total = marks.reduce((sum, mark) => sum + mark.count, 0);
  return el(
    "div.track",
    { role: "img", ariaLabel: plural(total, "event"), vars: { steps: STEPS } },
    ticks(shown).map(({ at }) => el("i", { vars: { at } })),
    marks.map(({ label, step, count }) => {
      const time = shown.since + step * shown.step;
      const title = `${pretty(label)}: ${plural(count, "event")}, ${date(time)} ${clock(time)}`;
      return el("b", { title, vars: { at: step / STEPS, hue: hue(label) } });
    }),
  );
}
