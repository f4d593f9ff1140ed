// Builds elements. Strings only ever become text nodes, so no name can become markup.

export const byId = (id) => document.getElementById(id);

/** el("li.row", {title: "..."}, child, ...). `vars` sets CSS variables; false children are left out. */
export function el(selector, { vars = {}, ...properties }, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(vars)) node.style.setProperty(`--${name}`, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const empty = (title, ...hint) =>
  el("div.empty", {}, el("strong", {}, title), el("p", {}, ...hint));

/** Replace the children, and give the focus back to the control that had it. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  parent.replaceChildren(...children.flat().filter(Boolean));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}
