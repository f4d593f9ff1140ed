// Holds the page's state, and keeps it current from the API and its live stream.

import { drawAudit } from "./audit.js";
import { drawCounts } from "./counts.js";
import { drawDevices, inUse, shownDevices } from "./devices.js";
import { byId } from "./dom.js";
import { drawFeed } from "./feed.js";
import { span, STEPS } from "./timeline.js";

const FEED_ROWS = 60;
const state = { devices: new Map(), models: [], events: [], marks: [], chosen: "", hours: 24 };
let backlog = null; // what the stream brings while a snapshot loads
let loads = 0;

async function api(path, query = [], options = {}) {
  const url = new URL(`api/${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const response = await fetch(url, options);
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

function complain(error) {
  byId("problem").hidden = !error;
  byId("problem").textContent = error instanceof TypeError
    ? "The cloud does not answer, so this page may be out of date. Is earmuff cloud running?"
    : (error?.message ?? "");
}

/** Runs `work` soon, never twice at once, and then not again for `restMs`. */
function throttled(work, restMs) {
  let wanted = false;
  let busy = false;
  return async () => {
    wanted = true;
    if (busy) return;
    for (busy = true; wanted; busy = wanted) {
      wanted = false;
      await work().catch(complain);
      await new Promise((resolve) => setTimeout(resolve, restMs));
    }
  };
}

const scope = () => (state.chosen ? [["device", state.chosen]] : []);

async function saveRule(name, label, rule) {
  const path = `devices/${encodeURIComponent(name)}/rules/${encodeURIComponent(label)}`;
  try {
    await api(path, [], { method: "PUT", body: JSON.stringify(rule) });
    return true;
  } catch (error) {
    complain(new Error(`The setting was not saved: ${error.message}`));
    return false;
  } finally {
    setTimeout(redraw);
  }
}

const redraw = throttled(async () => {
  if (!state.span) return;
  if (inUse()) redraw();
  else drawDevices(state, saveRule);
  drawFeed(state);
  drawAudit(state);
}, 150);

const loadTimeline = throttled(async () => {
  // A fast replay stamps its events ahead of the clock, and they belong on the timeline too.
  const ahead = state.events.map((event) => +new Date(event.start) - Date.now());
  const shown = span(state.hours, Date.now() + Math.max(0, ...ahead.filter((ms) => ms < state.hours * 18e5)));
  const names = shownDevices(state).map(({ name }) => ["device", name]);
  const times = ["since", "until"].map((key) => [key, new Date(shown[key]).toISOString()]);
  state.marks = names.length ? (await api("timeline", [...names, ...times, ["steps", STEPS]])).marks : [];
  state.span = shown;
  redraw();
}, 500);

async function fetchCounts() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const chosen = state.chosen;
  const found = await api("counts", [...scope(), ["zone", zone]]);
  if (chosen === state.chosen) drawCounts(found);
}
const loadCounts = throttled(fetchCounts, 3000);

const loadReceivers = throttled(async () => {
  const failing = (await api("receivers")).receivers.filter(({ failure }) => failure);
  byId("receivers").hidden = !failing.length;
  byId("receivers").textContent = failing
    .map(({ name, failure, waiting }) => `Alerts to ${name} fail (${failure}); ${waiting} waiting.`)
    .join(" ");
}, 3000);

function apply(kind, item) {
  if (backlog) return backlog.push([kind, item]);
  if (kind === "device" && item.state === "forgotten") {
    if (item.name === state.chosen) location.hash = "";
    load(); // its events may have gone too
  } else if (kind === "device") {
    if (!state.devices.has(item.name)) loadTimeline();
    state.devices.set(item.name, item);
  } else if (!state.chosen || item.device === state.chosen) {
    const at = state.events.findIndex((event) => event.id === item.id);
    if (at >= 0) state.events[at] = item;
    else state.events = [item, ...state.events].slice(0, FEED_ROWS);
    if (at < 0 && !document.hidden) [loadTimeline, loadCounts].forEach((load) => load());
  }
  redraw();
}

async function load() {
  const mine = ++loads;
  backlog ??= [];
  try {
    state.chosen = decodeURIComponent(location.hash.slice(1));
    const [{ devices }, { models }, { events }] = await Promise.all([
      api("devices"), api("models"), api("events", [...scope(), ["limit", FEED_ROWS]]),
    ]);
    if (mine !== loads) return;
    Object.assign(state, { models, events, devices: new Map(devices.map((d) => [d.name, d])) });
    for (const node of document.querySelectorAll(".scope")) node.textContent = state.chosen;
    byId("export").search = new URLSearchParams(scope());
    complain(null);
  } catch (error) {
    if (mine !== loads) return;
    complain(error);
  }
  const waiting = backlog;
  backlog = null;
  for (const message of waiting) apply(...message);
  loadTimeline();
  loadReceivers();
  fetchCounts().catch(complain);
}

// A hidden tab lets go of its stream: a browser has only six connections for all tabs together.
let stream = null;
function connect() {
  stream?.close();
  if (document.hidden) return;
  const link = (text, look) => Object.assign(byId("link"), { textContent: text, className: `pill ${look}` });
  const source = (stream = new EventSource(new URL("api/stream", location.origin + location.pathname)));
  source.onopen = () => {
    link("Live", "passed");
    load();
  };
  source.onerror = () => {
    link("Reconnecting", "stale");
    source.close();
    load();
    setTimeout(() => stream === source && connect(), 2000);
  };
  for (const kind of ["device", "event"]) {
    source.addEventListener(kind, ({ data }) => apply(kind, JSON.parse(data)));
  }
}

byId("spans").onclick = ({ target }) => {
  state.hours = +target.dataset.hours || state.hours;
  loadTimeline();
};
byId("search").oninput = () => [redraw, loadTimeline].forEach((update) => update());
addEventListener("hashchange", load);
document.addEventListener("visibilitychange", connect);
setInterval(() => document.hidden || [loadTimeline, loadCounts, loadReceivers].forEach((load) => load()), 30_000);
connect();
