// Building the page. Strings only ever become text nodes, so a name cannot become markup.

/** h("a.card", {href, onclick}, ...children). False and null attributes and children are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value || value === 0) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

/** Leaves an unchanged text alone, so that it stays selected and is not read out again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function icon(name) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, use] = [create("svg"), create("use")];
  use.setAttribute("href", `#icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  return fill(svg, use);
}

/** A name, kept from reordering the words around it if it is written right to left. */
export const named = (name) => h("bdi", null, name);

export const heading = (...children) => h("h1", { tabindex: -1 }, ...children);

export function button(kind, onclick, ...children) {
  return h(kind ? `button.${kind}` : "button", { type: "button", onclick }, ...children);
}

export function emptyState(iconName, title, ...children) {
  return h("div.empty", null, icon(iconName), h("h2", null, title), ...children);
}

export function toast(...children) {
  const note = h("p.toast", null, ...children);
  fill(document.getElementById("toasts"), note);
  setTimeout(() => note.remove(), 5000);
}

/** Give the keyboard somewhere to be when its element has gone. */
export function rescueFocus(near) {
  if (document.activeElement !== document.body) return;
  const target = near?.querySelector("a, button") ?? document.querySelector("h1");
  target?.focus({ preventScroll: true });
}
