// Where alerts go, and whether they get there.

import { every, fetched, isLive } from "../data/resources.js";
import { plural, when } from "../format.js";
import { html, nothing } from "../screen.js";

const KINDS = { mqtt: "MQTT", webhook: "Webhook" };

function entry({ kind, name, failure, waiting, last_failure: last, last_failure_at: time }) {
  const [state, look] = !isLive() ? ["Unknown", ""] : failure ? ["Failing", "bad"] : ["Ready", "good"];
  const past = last ? `Last failure, ${when(time)}: ${last}.` : "No failure so far.";
  return html`<div class="receiver">
    <div class="heading"><strong>${KINDS[kind]}</strong><span class="pill ${look}">${state}</span></div>
    <p>${name}</p>
    ${failure
      ? html`<p class="error">${time ? `Since ${when(time)}: ` : ""}${failure}. ${plural(waiting, "alert")} waiting.</p>`
      : html`<p class="muted">${past}</p>`}
  </div>`;
}

export function receiversCard() {
  const receivers = fetched("receivers", [], { on: every(3) }).body?.receivers;
  if (!receivers?.length) return nothing;
  return html`<section id="receivers" class=${receivers.some(({ failure }) => failure) ? "failing" : ""}>
    <div class="heading"><h2>Alerts</h2></div>${receivers.map(entry)}
  </section>`;
}
