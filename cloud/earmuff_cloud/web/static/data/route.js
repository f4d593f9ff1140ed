// The view lives in the address: #/?device=hall&hours=168, or #/history?label=alarm&from=2027-01-31.
// `from` and `to` are local, and a `to` without a time includes its day.

export function route(hash = location.hash) {
  const [, view, query] = hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

export function href({ view = "", ...fields }) {
  const query = `${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
  return `#/${view}${query && "?"}${query.replaceAll("%3A", ":")}`;
}

export const historyOf = (fields) => href({ ...fields, view: "history" });

/** As `from` and `to` take it. An hour that the clocks repeat is told by its offset. */
export function localTime(time) {
  const offset = -new Date(time).getTimezoneOffset();
  const clock = (ms) => new Date(ms).toISOString().slice(0, 16);
  const text = clock(+time + offset * 6e4);
  if (Math.abs(new Date(text) - time) < 6e4) return text;
  return `${text}${offset < 0 ? "-" : "+"}${clock(Math.abs(offset) * 6e4).slice(11)}`;
}

/** The date so many days from that time's. */
export function localDay(time, days = 0) {
  const date = new Date(time);
  return localTime(date.setDate(date.getDate() + days)).slice(0, 10);
}

function moment(text, days) {
  if (!text) return null;
  if (!/^\d{4}-\d\d-\d\d(T|$)/.test(text)) return NaN;
  if (text.includes("T")) return +new Date(text);
  const midnight = new Date(`${text}T00:00`);
  return midnight.setDate(midnight.getDate() + days);
}

/** In milliseconds: null where there is no bound, and NaN where it cannot be read. */
export const bounds = ({ from, to }) => ({ since: moment(from, 0), until: moment(to, 1) });

/** The API's parameters. */
export function filterQuery({ device, label, since, until }) {
  const iso = (time) => typeof time === "number" && new Date(time).toISOString();
  const names = [device].flat().map((name) => ["device", name]);
  return [...names, ["label", label], ["since", iso(since)], ["until", iso(until)]].filter(([, value]) => value);
}
