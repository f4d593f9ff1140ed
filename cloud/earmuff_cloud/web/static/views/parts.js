// Small pieces that several views use.

import { colour } from "../format.js";
import { html, nothing } from "../screen.js";

const ICON = new URL("../icon.svg", import.meta.url);

export const brand = html`<a class="brand" href="#/"><img src=${ICON} alt="" width="30" height="30"><span>earmuff</span></a>`;

export const dot = (label) => html`<span class="dot" .style=${colour(label)}></span>`;

export const empty = (title, hint) => html`<div class="empty"><strong>${title}</strong><p>${hint}</p></div>`;

/** What stands in backticks is a command. */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));

/** The device that a card is narrowed to. */
export const scope = (device) => (device ? html`<span class="scope muted">${device}</span>` : nothing);

/** `choices` are [text, href, whether it is the current one]. */
export const segments = (label, choices) => html`<nav class="segments" aria-label=${label}>
  ${choices.map(([text, href, current]) => html`<a href=${href} aria-current=${current}>${text}</a>`)}
</nav>`;
