// The devices, each with its state and timeline. The chosen one opens into a lane per class.

import { link, now } from "../data/link.js";
import { allDevices, every, fetched, isLive } from "../data/resources.js";
import { href, route } from "../data/route.js";
import { byName, duration, plural } from "../format.js";
import { html, nothing, redraw, repeat } from "../screen.js";
import { privacyOf } from "./audit.js";
import { latestEvents } from "./feed.js";
import { empty, prose, segments } from "./parts.js";
import { classes } from "./rules.js";
import { GAPS } from "./summary.js";
import { axis, SPANS, timelineOf, track } from "./timeline.js";

const SHOWN = 12;
/** Each state's name and advice, the most pressing first. */
const STATES = {
  stalled: ["Capture stalled", "It is connected, but gets no audio. Check its microphone."],
  online: ["Online"],
  offline: ["Offline", "If it is still running, it keeps what it hears, and fills the gap when it is back."],
  revoked: ["Revoked", "It may no longer connect. Enrol it again, or take it off this list with `earmuff forget`."],
  awaited: ["Enrolled, not yet connected"],
};
const rank = (device) => Object.keys(STATES).indexOf(device.state);

let search = "";

export const chosenDevice = () => allDevices()?.find(({ name }) => name === route().device)?.name;

function roster() {
  const { revoked = [], awaited = [] } = fetched("enrollments", [], { on: every(3) }).body ?? {};
  const cut = new Set(revoked);
  const known = allDevices()?.map((one) => (cut.has(one.name) ? { ...one, state: "revoked", since: null } : one));
  const listed = new Set(known?.map(({ name }) => name));
  return known && [...known, ...awaited.filter((name) => !listed.has(name)).map((name) => ({ name, state: "awaited" }))];
}

/** A home's devices all fit, by name. In a fleet the chosen and the stalled ones come first. */
function matching(all, chosen) {
  const sorted = all.toSorted((a, b) => byName(a.name, b.name));
  if (all.length <= SHOWN) return sorted;
  const found = sorted.filter(({ name }) => name === chosen || name.toLowerCase().includes(search));
  return found.sort((a, b) => (b.name === chosen) - (a.name === chosen) || rank(a) - rank(b));
}

function state({ state, since }) {
  if (!isLive() && since) return html`<span class="state unknown">Unknown, was ${state}</span>`;
  const minutes = since ? Math.floor((now() - new Date(since)) / 6e4) : 0;
  return html`<span class="state ${state}">${STATES[state][0]}${minutes > 0 ? html` <span class="muted">${duration(minutes * 60)}</span>` : nothing}</span>`;
}

function awaitedRow(device) {
  const advice = link.status.tls
    ? html`Start it with <code>--enrollment</code> and the line that <code>earmuff enroll</code> gave.`
    : "Restart the cloud, so that it turns on TLS for enrolled devices.";
  return html`<div class="device"><div class="lane own">
    <div class="who"><strong>${device.name}</strong>${state(device)}</div><p class="muted">${advice}</p>
  </div></div>`;
}

function row(timeline, device, open) {
  const { mark, look } = privacyOf(device.model);
  const advice = STATES[device.state][1];
  const toggle = href({ hours: route().hours, device: open ? null : device.name });
  return html`<div class="device ${open ? "open" : ""}">
    <div class="lane own">
      <a class="who" href=${toggle} aria-expanded=${open}>
        <strong>${device.name}</strong>${state(device)}${mark ? html`<span class="pill ${look}">${mark}</span>` : nothing}
      </a>
      ${track(timeline, device.name)}
      <a class="chevron" href=${toggle} tabindex="-1" aria-hidden="true"></a>
    </div>
    ${open ? html`<p class="about muted">Model: ${device.model}. ${isLive() ? prose(advice ?? "") : nothing}</p>${classes(timeline, device)}` : nothing}
  </div>`;
}

function noDevices() {
  const command = (text) => html`<code class="command">${text}</code>`;
  const { tls, listen, newest_event: heard } = link.status;
  const hint = tls
    ? html`To add one, run this on the cloud's machine:${command("earmuff enroll kitchen --out kitchen.txt")}
        Then, with that file, on the device:${command("earmuff device --mic --enrollment kitchen.txt")}`
    : html`To add one on the cloud's machine, run:${command(`earmuff device --mic --cloud ${listen}`)}`;
  return empty(heard ? "No devices now. Their past events are kept." : "No devices yet", hint);
}

function list(all, hours) {
  const chosen = chosenDevice();
  const found = matching(all, chosen);
  if (!found.length) return empty("No device has that name", "Try a part of it.");
  const shown = found.slice(0, SHOWN);
  const names = shown.map(({ name }) => name).sort();
  const timeline = timelineOf(names, hours, latestEvents(chosen)?.events ?? []);
  const gaps = Object.keys(GAPS).filter((kind) => timeline.gaps.some((gap) => gap.state === kind));
  return html`
    <div class="lane scale"><span></span>${axis(timeline)}<span class="total">Events</span></div>
    ${repeat(shown, ({ name }) => name, (one) => (one.state === "awaited" ? awaitedRow(one) : row(timeline, one, one.name === chosen)))}
    <div class="key">${gaps.map((kind) => html`<span><span class="gap ${kind}"></span>${GAPS[kind]}</span>`)}</div>
    ${found.length > SHOWN ? html`<p class="muted">${plural(found.length - SHOWN, "more device")}: find one by its name.</p>` : nothing}`;
}

function tally(all) {
  const counts = Object.keys(STATES).map((state) => [all.filter((one) => one.state === state).length, state]);
  return counts.filter(([n]) => n).map(([n, state]) => `${n.toLocaleString()}\u00a0${state === "awaited" ? "to connect" : state}`).join(" · ");
}

export function devicesCard() {
  const all = roster();
  const hours = SPANS.has(+route().hours) ? +route().hours : 24;
  const spans = [...SPANS].map(([length, { name }]) => [name, href({ device: chosenDevice(), hours: length }), length === hours]);
  function find({ target }) {
    search = target.value.trim().toLowerCase();
    redraw();
  }
  return html`<section id="devices">
    <div class="heading">
      <h2>Devices</h2><span id="summary" class="muted">${all && isLive() ? tally(all) : ""}</span>
      ${all?.length > SHOWN ? html`<input type="search" placeholder="Find a device" aria-label="Find a device" value=${search} @input=${find}>` : nothing}
      ${all?.length ? segments("The timeline's length", spans) : nothing}
    </div>
    ${all && (all.length ? list(all, hours) : noDevices())}
  </section>`;
}
