// Draws the page from its state. lit-html changes only what differs, so a control keeps its focus
// and what is typed in it, and it writes every value as text, so no name can become markup.

import { render } from "./lit-html/lit-html.js";

export { html, nothing } from "./lit-html/lit-html.js";
export { guard } from "./lit-html/directives/guard.js";
export { live } from "./lit-html/directives/live.js";
export { repeat } from "./lit-html/directives/repeat.js";

let page = null;
let due = false;

export function show(view) {
  page = view;
  redraw();
}

export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    render(page(), document.body);
  });
}
