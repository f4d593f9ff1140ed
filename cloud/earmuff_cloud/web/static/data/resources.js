// What the views read from the API. A view asks at each draw, and gets the last answer at once;
// a newer one is fetched when the question, or what it depends on, has changed.

import { redraw } from "../screen.js";
import { address, api } from "./api.js";
import { link } from "./link.js";

const GATHER_MS = 400;

const slots = new Map();
const asked = new Set();
let gathering = null;

/** A value that changes every so many seconds. */
export const every = (seconds) => Math.floor(Date.now() / 1000 / seconds);

/** Returns {body, error, outdated}. An `outdated` body answers an earlier question. */
export function fetched(path, query = [], { on = null, as = path, restMs = 1000 } = {}) {
  const slot = slots.get(as) ?? slots.set(as, { loads: 0, restMs }).get(as);
  const url = address(`api/${path}`, query);
  // Deleting events changes a device, or else only time tells.
  const version = [on, link.status.devices_revision, link.returns, every(30)].join();
  asked.add(as);
  slot.wanted = version;
  if (slot.url !== url) {
    Object.assign(slot, { url, outdated: true, error: null });
    load(slot, version);
  } else if (slot.version !== version && !slot.busy && link.answering) {
    load(slot, version);
  }
  return slot;
}

async function load(slot, version) {
  const [mine, began] = [++slot.loads, performance.now()];
  Object.assign(slot, { version, busy: true });
  const result = await api(slot.url).then(
    (body) => ({ body, error: null }),
    (error) => ({ error, version: null, body: slot.outdated ? undefined : slot.body }),
  );
  if (mine !== slot.loads) return;
  Object.assign(slot, result, { outdated: false });
  // The answers to a new view are drawn together, unless one is slow.
  if (isLoading()) gathering ??= setTimeout(drawGathered, GATHER_MS);
  else drawGathered();
  // A costly question rests longer, so that an open page takes little of a small machine.
  const restMs = result.error ? 2000 : Math.max(slot.restMs, Math.min(3 * (performance.now() - began), 3000));
  setTimeout(() => {
    if (mine !== slot.loads) return;
    slot.busy = false;
    if (slot.wanted !== slot.version) redraw();
  }, restMs);
}

function drawGathered() {
  clearTimeout(gathering);
  gathering = null;
  redraw();
}

/** Puts in what a write has returned. An answer that is under way may be older, and is dropped. */
export function amend(as, change) {
  const slot = slots.get(as);
  if (slot?.body) Object.assign(slot, { body: change(slot.body), loads: slot.loads + 1, busy: false, version: null });
}

/** Draws, and forgets what is no longer shown. */
export function drawing(view) {
  asked.clear();
  const drawn = view();
  for (const name of slots.keys()) if (!asked.has(name)) slots.delete(name);
  return drawn;
}

/** Why the page may be out of date. A refused question is the asking view's to show. */
export const problem = () =>
  link.problem ?? [...slots.values()].find(({ error }) => error && error.status !== 400)?.error.message;

export const isLive = () => link.answering && !problem();

export const isLoading = () => [...slots.values()].some((slot) => slot.outdated);

export const allDevices = () => fetched("devices", [], { restMs: 250 }).body?.devices;
