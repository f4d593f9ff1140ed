// Labels, colours and times as people read them, in the browser's language and zone.

const HUES = new Map(
  Object.entries({
    alarm: 25, gun_shot: 0, glass_break: 335, baby_cry: 305, siren: 50, dog_bark: 75,
    cat: 105, cough: 140, door_knock: 170, running_water: 240, toilet_flush: 205,
    vacuum_cleaner: 275,
  }),
);

export const hue = (label) =>
  HUES.get(label) ?? [...label].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 360, 0);

export const pretty = (label) => label.charAt(0).toUpperCase() + label.slice(1).replaceAll("_", " ");

export const plural = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

const formatter = (options) => new Intl.DateTimeFormat(undefined, options).format;
export const clock = formatter({ hour: "numeric", minute: "2-digit" });
export const second = formatter({ hour: "numeric", minute: "2-digit", second: "2-digit" });
export const weekday = formatter({ weekday: "short" });
export const date = formatter({ month: "short", day: "numeric" });
export const fullDate = formatter({ weekday: "short", year: "numeric", month: "short", day: "numeric" });

export function day(time) {
  const midnight = (moment) => new Date(moment).setHours(0, 0, 0, 0);
  const daysAgo = Math.round((midnight(Date.now()) - midnight(time)) / 864e5);
  return ["Today", "Yesterday"][daysAgo] ?? fullDate(time);
}

export function duration(seconds) {
  if (seconds < 60) return `${+seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}
