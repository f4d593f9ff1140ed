// What the audit of each model in use found, in the audit's own words.

import { sentence } from "../data/api.js";
import { allDevices, fetched } from "../data/resources.js";
import { plural } from "../format.js";
import { html, nothing } from "../screen.js";
import { prose } from "./parts.js";

/** `mark` is what the row of a device with such a model says. */
const VERDICTS = {
  passed: { verdict: "Passed", look: "good" },
  failed: { verdict: "Failed", look: "bad", mark: "May leak speech" },
  inconclusive: { verdict: "Inconclusive", look: "warn", mark: "Privacy not shown" },
  stale: { verdict: "Out of date", look: "warn", mark: "Not audited" },
  missing: { verdict: "Not audited", look: "warn", mark: "Not audited" },
};
const NOT_SERVED = {
  audit: { status: "missing", headline: "This cloud has no audit of the model" },
};

const models = () => fetched("models").body?.models;
const named = (name) => models().find((model) => model.name === name) ?? { ...NOT_SERVED, name };
const verdictOf = ({ report, audit }) => VERDICTS[report?.outcome ?? audit.status];
const reportLink = (model, text) => html`<a href="audits/${model.encoder_hash}">${text}</a>`;

export const privacyOf = (name) => (models() ? verdictOf(named(name)) : {});

function entry(model, users) {
  const { verdict, look, mark } = verdictOf(model);
  const words = model.report?.findings || model.audit.headline;
  const sent = {
    classes: `only which of its ${model.labels?.length} classes it hears,`,
    tokens: "one byte for the kind of sound that it hears,",
    floats: `an embedding of ${model.code_bytes} bytes`,
  }[model.sends];
  return html`<div class="model">
    <div class="heading"><strong>${model.name}</strong><span class="muted">${plural(users, "device")}</span><span class="pill ${look}">${verdict}</span></div>
    ${mark ? html`<p class="note">Assume that this cloud can tell when people speak.</p>` : nothing}
    <p>${prose(sentence(words))} ${model.report ? reportLink(model, "Read the report") : nothing}</p>
    ${model.labels ? html`<p class="muted">A device sends ${sent} every half second, and no audio.</p>` : nothing}
  </div>`;
}

function entries(devices) {
  const users = Map.groupBy(devices, (device) => device.model);
  const shown = users.size ? [...users.keys()].sort() : ["home"];
  const idle = models().filter((model) => !shown.includes(model.name)).map((model, i) =>
    html`${i ? ", " : ""}${model.report ? reportLink(model, model.name) : model.name} (${verdictOf(model).verdict.toLowerCase()})`);
  return html`${shown.map((name) => entry(named(name), users.get(name)?.length ?? 0))}
    ${idle.length ? html`<p class="muted idle">Served, but used by no device: ${idle}.</p>` : nothing}`;
}

export const auditCard = () => html`<section id="audit">
  <div class="heading"><h2>Privacy audit</h2></div>
  ${models() && allDevices() && entries(allDevices())}
</section>`;
