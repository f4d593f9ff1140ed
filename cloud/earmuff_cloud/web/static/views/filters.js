// The history's controls. Each writes to the address, and the address sets them all.

import { now } from "../data/link.js";
import { fetched } from "../data/resources.js";
import { historyOf, localDay } from "../data/route.js";
import { byName, pretty } from "../format.js";
import { html, repeat } from "../screen.js";
import { lastNight } from "./night.js";

const changed = (filter, fields) => historyOf({ ...filter, ...fields, page: null });

function choice(filter, key, title, all, values, text) {
  const current = filter[key] ?? "";
  const options = [...new Set(["", ...(values ?? []).toSorted(byName), current])];
  const choose = ({ target }) => (location.hash = changed(filter, { [key]: target.value }));
  return html`<label>${title}<select name=${key} aria-label=${title} @change=${choose}>
    ${repeat(options, (value) => value, (value) =>
      html`<option value=${value} .selected=${value === current}>${value ? text(value) : all}</option>`)}
  </select></label>`;
}

function bound(filter, key, title) {
  const [day, time = ""] = (filter[key] ?? "").split("T");
  function choose({ currentTarget }) {
    const [date, clock] = currentTarget.querySelectorAll("input");
    if (!date.validity.valid || !clock.validity.valid) return; // half typed
    const chosen = date.value || (clock.value && !day ? localDay(now()) : "");
    location.hash = changed(filter, { [key]: chosen && [chosen, clock.value].filter(Boolean).join("T") });
  }
  return html`<fieldset @change=${choose}><legend>${title}</legend>
    <input type="date" aria-label="${title} date" min="1969-01-01" max="2199-12-31" .value=${day}>
    <input type="time" aria-label="${title} time" .value=${time.slice(0, 5)}>
  </fieldset>`;
}

function presets(filter) {
  const days = (first, last) => ({ from: localDay(now(), first), to: localDay(now(), last) });
  const all = {
    "Last night": lastNight(), Today: days(0, 0), Yesterday: days(-1, -1),
    "7 days": days(-6, 0), "30 days": days(-29, 0), "All time": { from: undefined, to: undefined },
  };
  return html`<nav class="chips" aria-label="Periods">${Object.entries(all).map(([name, times]) =>
    html`<a class="chip" href=${changed(filter, times)} aria-current=${times.from === filter.from && times.to === filter.to}>${name}</a>`)}</nav>`;
}

export function filters(filter) {
  const { body } = fetched("filters");
  return html`<section id="filters">
    ${presets(filter)}
    ${choice(filter, "device", "Device", "All devices", body?.devices, String)}
    ${choice(filter, "label", "Class", "All classes", body?.labels, pretty)}
    ${bound(filter, "from", "From")}${bound(filter, "to", "To")}
  </section>`;
}
