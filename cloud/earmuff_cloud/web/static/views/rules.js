// A device's classes: a switch for each, and a form for its minimum and its hours.

import { api } from "../data/api.js";
import { amend } from "../data/resources.js";
import { colour, pretty, ZONE } from "../format.js";
import { html, live, nothing, redraw, repeat } from "../screen.js";
import { track } from "./timeline.js";

const MOST_SECONDS = 3600;

/** By device and class: `wanted` until the cloud has stored it, an `error`, and the open `form`. */
const edits = new Map();

function editOf(device, label) {
  const key = JSON.stringify([device.name, label]);
  return edits.get(key) ?? edits.set(key, {}).get(key);
}

/** One request at a time, so that the last press of a key is also the last to be stored. */
async function save(device, label, rule) {
  const edit = editOf(device, label);
  const underWay = edit.wanted;
  Object.assign(edit, { wanted: rule, error: null });
  redraw();
  if (underWay) return;
  try {
    for (let sent; sent !== edit.wanted; ) {
      sent = edit.wanted;
      const path = `api/devices/${encodeURIComponent(device.name)}/rules/${encodeURIComponent(label)}`;
      const saved = await api(path, { method: "PUT", body: sent, seconds: 10 });
      amend("devices", ({ devices }) => ({ devices: devices.map((one) => (one.name === saved.name ? saved : one)) }));
    }
    if (edit.form?.submitted) edit.form = null;
  } catch (error) {
    edit.error = `${error.status ? "Not saved." : "Not confirmed."} ${error.message}`;
  }
  edit.wanted = null;
  redraw();
}

/** Takes a decimal comma too, but no text that could be either that or a thousand. */
function readSeconds(typed) {
  const text = typed.normalize("NFKC").trim().replace(/ ?s$/i, "");
  const seconds = /^\d*([.,]\d{0,2})?$/.test(text) ? Number(text.replace(",", ".")) : NaN;
  if (!(seconds <= MOST_SECONDS)) throw new Error(`A minimum is from 0 to ${MOST_SECONDS} seconds, such as 3.5.`);
  return seconds;
}

function readHours({ start, end }, before) {
  if (!start.value && !end.value && start.validity.valid && end.validity.valid) return undefined;
  if (!start.value || !end.value || start.value === end.value) {
    throw new Error("Give two different times, or neither for all day.");
  }
  const same = before?.start === start.value && before?.end === end.value;
  return same ? before : { start: start.value, end: end.value, zone: ZONE };
}

function form(device, label, rule, edit) {
  const { min_seconds: minimum, hours } = edit.form.opened; // so that nothing changes what is typed
  function submit(event) {
    event.preventDefault();
    const fields = event.target.elements;
    try {
      const changed = { ...rule, min_seconds: readSeconds(fields.minimum.value), hours: readHours(fields, hours) };
      edit.form.submitted = true;
      event.target.parentElement.querySelector("[aria-expanded]").focus(); // the form is about to go
      save(device, label, changed);
    } catch (error) {
      edit.error = error.message;
      redraw();
    }
  }
  const allDay = ({ target: { form: fields } }) => (fields.start.value = fields.end.value = "");
  return html`<form class="rule" novalidate @submit=${submit}>
    <label>At least, in seconds<input name="minimum" inputmode="decimal" autocomplete="off" placeholder="any length" value=${minimum || ""}></label>
    <label>Only from<input name="start" type="time" value=${hours?.start ?? ""}></label>
    <label>Until<input name="end" type="time" value=${hours?.end ?? ""}></label>
    <button type="button" class="plain" @click=${allDay}>All day</button>
    <button class="primary">Save</button>
  </form>`;
}

function describe({ enabled, min_seconds: minimum, hours }) {
  if (!enabled) return "Off";
  const zone = hours && hours.zone !== ZONE ? ` (${hours.zone})` : "";
  const parts = [minimum && `${minimum.toLocaleString()} s or more`, hours && `${hours.start} to ${hours.end}${zone}`];
  return parts.filter(Boolean).join("\n");
}

function lane(timeline, device, label) {
  const edit = editOf(device, label);
  const rule = edit.wanted ?? { enabled: true, min_seconds: 0, ...device.rules[label] };
  function toggleForm() {
    Object.assign(edit, { form: edit.form ? null : { opened: rule }, error: null });
    redraw();
  }
  function toggle({ target }) {
    if (edit.form) edit.form.submitted = false;
    save(device, label, { ...rule, enabled: target.checked });
  }
  return html`<div class="class ${rule.enabled ? "" : "off"} ${edit.wanted ? "saving" : ""}" .style=${colour(label)}>
    <div class="lane">
      <label>
        <input class="switch" type="checkbox" role="switch" aria-label=${pretty(label)} .checked=${live(rule.enabled)} @change=${toggle}>
        <span>${pretty(label)}<small class="muted" role="status">${edit.wanted ? "Saving…" : describe(rule)}</small></span>
      </label>
      ${track(timeline, device.name, label)}
      <button class="plain" aria-label="Rule for ${pretty(label)}" aria-expanded=${Boolean(edit.form)} @click=${toggleForm}>${edit.form ? "Close" : "Rule"}</button>
    </div>
    ${edit.form ? form(device, label, rule, edit) : nothing}
    ${edit.error ? html`<p class="error" role="alert">${edit.error}</p>` : nothing}
  </div>`;
}

export const classes = (timeline, device) => html`
  ${repeat(device.labels, (label) => label, (label) => lane(timeline, device, label))}
  <p class="muted">
    From now on, a class that is off, or an event outside its rule, is neither stored nor announced.
    A switch does not keep its class on the device: the cloud is still told of it. Starting the device
    with <code>--only</code> and the other classes does.
  </p>`;
