// The devices, each with its state and timeline. The chosen one opens into a lane per class.

import { byId, el, empty, fill } from "./dom.js";
import { duration, hue, plural, pretty } from "./format.js";
import { axis, track } from "./timeline.js";

const SHOWN = 12;
const STATES = { stalled: "Capture stalled", online: "Online", offline: "Offline" };
const collate = new Intl.Collator(undefined, { numeric: true }).compare;
const rank = (device) => Object.keys(STATES).indexOf(device.state);

function matching(state) {
  const wanted = byId("search").value.trim().toLowerCase();
  return [...state.devices.values()].filter(
    ({ name }) => name === state.chosen || name.toLowerCase().includes(wanted),
  );
}

/** A home's devices all fit, by name. In a fleet the stalled ones come first. */
export function shownDevices(state) {
  const all = matching(state).sort((a, b) => collate(a.name, b.name));
  if (all.length > SHOWN) all.sort((a, b) => rank(a) - rank(b));
  const shown = all.slice(0, SHOWN);
  const chosen = state.devices.get(state.chosen);
  return chosen && !shown.includes(chosen) ? [chosen, ...shown] : shown;
}

function lane(state, device, label, marks, saveRule) {
  const rule = { enabled: true, min_seconds: 0, ...device.rules[label] };
  const toggle = el("input.switch", {
    id: `enabled-${label}`, type: "checkbox", role: "switch", checked: rule.enabled,
    onchange: () => save(),
  });
  const minimum = el("input", {
    id: `minimum-${label}`, type: "number", min: 0, max: 3600, step: 0.5, placeholder: "any",
    value: rule.min_seconds || "", disabled: !rule.enabled,
    ariaLabel: `Shortest ${pretty(label)}, in seconds`,
    oninput: () => minimum.classList.add("typing"),
    onchange: () => minimum.reportValidity() && save(),
  });
  const save = async () => {
    const wanted = { enabled: toggle.checked, min_seconds: +minimum.value };
    device.rules[label] = wanted;
    minimum.classList.remove("typing");
    if (!(await saveRule(device.name, label, wanted))) device.rules[label] = rule;
  };
  return el(
    rule.enabled ? "div.lane" : "div.lane.off",
    { vars: { hue: hue(label) } },
    el("label", {}, toggle, el("span", {}, pretty(label))),
    track(state.span, marks.filter((mark) => mark.label === label)),
    minimum,
  );
}

function row(state, device, saveRule) {
  const open = device.name === state.chosen;
  const marks = state.marks.filter((mark) => mark.device === device.name);
  const seconds = (Date.now() - new Date(device.since)) / 1000;
  const summary = el(
    "a.lane",
    {
      id: `device-${encodeURIComponent(device.name)}`,
      href: open ? "#" : `#${encodeURIComponent(device.name)}`,
      ariaExpanded: open,
    },
    el(
      "div.who", {},
      el("strong", { title: device.name }, device.name),
      el(
        `span.state.${device.state}`, {},
        STATES[device.state], seconds >= 60 && el("span.muted", {}, duration(seconds)),
      ),
    ),
    track(state.span, marks),
    el("span.total", {}, marks.reduce((sum, mark) => sum + mark.count, 0).toLocaleString()),
  );
  if (!open) return el("div.device", {}, summary);
  return el(
    "div.device.open", {}, summary,
    device.state === "stalled" &&
      el("p.note", {}, "It is connected, but gets no audio. Check its microphone."),
    el(
      "div.lane.legend", {},
      el("span", {}, "Class"), el("span", {}, `Model: ${device.model}`), el("span", {}, "Min. s"),
    ),
    device.labels.map((label) => lane(state, device, label, marks, saveRule)),
    el(
      "p.muted", {},
      "From now on, a class that is off, or an event under its minimum, is neither stored nor announced. ",
      "A switch does not keep its class on the device. Starting the device with ",
      el("code", {}, "--only"), " and the other classes does.",
    ),
  );
}

/** Whether redrawing now would take a control from under someone's finger. */
export const inUse = () => byId("devices").querySelector(".typing:focus, :is(a, label):active");

export function drawDevices(state, saveRule) {
  const all = [...state.devices.values()];
  const counts = Object.keys(STATES).map((s) => [all.filter((d) => d.state === s).length, s]);
  const parts = counts.filter(([n]) => n).map(([n, s]) => `${n.toLocaleString()} ${s}`);
  byId("summary").textContent = parts.join(" · ");
  byId("search").hidden = all.length <= SHOWN;
  byId("spans").hidden = !all.length;
  for (const button of byId("spans").children) button.ariaPressed = +button.dataset.hours === state.hours;
  const shown = shownDevices(state);
  const hidden = matching(state).length - shown.length;
  if (!all.length) {
    return fill(byId("devices"), empty(
      "No device has connected yet",
      "On this machine, start one with", el("code", {}, "earmuff device --mic"),
      "For another machine, first run this here:", el("code", {}, "earmuff enroll kitchen"),
    ));
  }
  if (!shown.length) return fill(byId("devices"), empty("No device has that name", "Try a part of it."));
  fill(
    byId("devices"),
    shown.map((device) => row(state, device, saveRule)),
    el("div.lane.legend.foot", {}, el("span", {}), axis(state.span), el("span", {}, "Events")),
    hidden > 0 && el("p.muted", {}, `${plural(hidden, "more device")}: find one by its name.`),
  );
}
