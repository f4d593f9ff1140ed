// Signing in and out. Both load the page anew, so that nothing of the other state is left.

import { api } from "../data/api.js";
import { link } from "../data/link.js";
import { html, nothing, redraw } from "../screen.js";
import { brand } from "./parts.js";

const REVOKED = "This password has been revoked. Ask the cloud's owner for a new one.";

let failure = null;

async function changeSession(options) {
  try {
    await api("session", options);
    location.reload();
  } catch (error) {
    failure = error;
    redraw();
  }
}

function submit(event) {
  event.preventDefault();
  changeSession({ method: "POST", body: { password: event.target.password.value } });
}

function reason() {
  if (!failure) return link.refusal.revoked && REVOKED;
  if (failure.revoked) return REVOKED;
  return failure.status === 401 ? "That is not a viewer's password." : failure.message;
}

export const signIn = () => html`<main class="signin"><section>
  ${brand}
  <form @submit=${submit}>
    <label>Password<input name="password" type="password" autocomplete="current-password" required autofocus></label>
    ${reason() ? html`<p class="error" role="alert">${reason()}</p>` : nothing}
    <button class="primary">Sign in</button>
  </form>
  <p class="muted">A password is made on the cloud's machine:</p>
  <code class="command">earmuff enroll --viewer NAME</code>
</section></main>`;

export const signOutButton = () => html`
  <button class="plain" title="Signed in as ${link.status.viewer}" @click=${() => changeSession({ method: "DELETE" })}>Sign out</button>
  ${failure ? html`<p class="error" role="alert">You are still signed in. ${failure.message}</p>` : nothing}`;
