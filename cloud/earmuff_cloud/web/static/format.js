// Labels, colours and times as people read them, in the browser's language and zone.

import { now } from "./data/link.js";

const HUES = new Map(
  Object.entries({
    alarm: 25, gun_shot: 0, glass_break: 335, baby_cry: 305, siren: 50, dog_bark: 75,
    cat: 105, cough: 140, door_knock: 170, beep: 188, toilet_flush: 210, running_water: 240,
    vacuum_cleaner: 275,
  }),
);

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** For an element's style. */
export const colour = (label) =>
  `--hue: ${HUES.get(label) ?? [...label].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 360, 0)}`;

export const pretty = (label) => label.charAt(0).toUpperCase() + label.slice(1).replaceAll("_", " ");

export const plural = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function formatter(options) {
  let made; // when first needed, as each takes milliseconds
  return (time) => (made ??= new Intl.DateTimeFormat(undefined, options)).format(new Date(time));
}

export const clock = formatter({ timeStyle: "short" });
export const second = formatter({ timeStyle: "medium" });
export const weekday = formatter({ weekday: "short" });
export const date = formatter({ month: "short", day: "numeric" });
const fullDate = formatter({ weekday: "short", year: "numeric", month: "short", day: "numeric" });

const midnight = (time) => new Date(time).setHours(0, 0, 0, 0);
const daysAgo = (time) => Math.round((midnight(now()) - midnight(time)) / 864e5);

export const day = (time) => ["Today", "Yesterday"][daysAgo(time)] ?? fullDate(time);

/** With the date, unless it is today's. */
export const when = (time, precision = clock) => `${daysAgo(time) ? `${date(time)}, ` : ""}${precision(time)}`;

export const period = (start, end) =>
  `${when(start)} to ${midnight(start) === midnight(end) ? clock(end) : when(end)}`;

export const secondsOf = ({ start, end }) => (new Date(end) - new Date(start)) / 1000;

/** In its two largest units, rounded to the nearest. */
export function duration(seconds) {
  if (seconds < 59.95) return `${(+seconds.toFixed(1)).toLocaleString()} s`;
  const [unit, perLarge, large, small] =
    seconds < 3599.5 ? [1, 60, "min", "s"] : seconds < 2 * 86400 ? [60, 60, "h", "min"] : [3600, 24, "days", "h"];
  const units = Math.round(seconds / unit);
  const rest = units % perLarge;
  return `${((units - rest) / perLarge).toLocaleString()} ${large}${rest ? ` ${rest} ${small}` : ""}`;
}
