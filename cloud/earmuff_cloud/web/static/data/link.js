// Asks for the cloud's status without end. The cloud answers at each change, and at least every
// two seconds, so one request both brings the news and shows that the cloud lives.

import { redraw } from "../screen.js";
import { address, api } from "./api.js";

const PATIENCE_SECONDS = 7;
const NOT_STORING =
  "The cloud cannot write to its store: its disk may be full, or its database locked or down. " +
  "Devices keep what they hear until it can.";

export const link = {
  status: null, // the last one that came
  answering: false,
  problem: null,
  refusal: null, // the error that asked for a sign-in
  liveAt: null,
  returns: 0, // how often the cloud has come back
};

let skew = 0;

/** By the cloud's clock, which the events are stamped with. */
export const now = () => Date.now() + skew;

/** The latest time that the page knows anything of. */
export const asOf = () => (link.answering ? now() : +new Date(link.status.time));

async function ask() {
  const after = link.answering ? { after: link.status.revision } : {};
  try {
    const status = await api(address("api/status", after), { seconds: PATIENCE_SECONDS });
    skew = new Date(status.time) - Date.now();
    if (!link.answering) link.returns += 1;
    if (status.storing) link.liveAt = now();
    Object.assign(link, { status, answering: true, refusal: null, problem: status.storing ? null : NOT_STORING });
  } catch (error) {
    Object.assign(link, { answering: false, problem: error.message });
    if (error.status === 401) link.refusal = error;
  }
}

export async function followCloud() {
  for (;;) {
    while (document.hidden) {
      link.answering = false;
      redraw();
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    await ask();
    redraw();
    await new Promise((resolve) => setTimeout(resolve, link.answering ? 250 : 1000));
  }
}
