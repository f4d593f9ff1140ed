// What the audit of each model in use found, in the audit's own words.

import { byId, el, fill } from "./dom.js";
import { plural } from "./format.js";

const VERDICTS = { passed: "Passed", failed: "Failed", stale: "Out of date", missing: "Not audited" };

function entry(model, users) {
  const { status, headline } = model.audit;
  const sent = model.discrete
    ? `only which of its ${model.labels.length} classes it hears,`
    : `an embedding of ${model.code_bytes} bytes`;
  return el(
    "div.model", {},
    el(
      "div.heading", {},
      el("strong", {}, model.name),
      el("span.muted", {}, plural(users, "device")),
      el(`span.pill.${status}`, {}, VERDICTS[status]),
    ),
    el("p", {}, `${headline.charAt(0).toUpperCase()}${headline.slice(1).replace(/\.$/, "")}.`),
    status !== "passed" && el("p.note", {}, "Assume that this cloud can tell when people speak."),
    el("p.muted", {}, `A device sends ${sent} every half second, and no audio.`),
  );
}

export function drawAudit({ models, devices }) {
  const all = [...devices.values()];
  const users = (model) => all.filter((device) => device.model === model.name).length;
  const used = models.filter(users);
  const shown = all.length ? used : models.filter((model) => model.name === "home");
  const idle = models.filter((model) => !shown.includes(model));
  const names = idle.map((m) => `${m.name} (${VERDICTS[m.audit.status].toLowerCase()})`).join(", ");
  fill(
    byId("audit"),
    shown.map((model) => entry(model, users(model))),
    names && el("p.muted.idle", {}, `Served, but used by no device: ${names}.`),
  );
}
