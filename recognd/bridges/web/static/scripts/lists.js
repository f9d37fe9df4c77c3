// Lists that change while they are looked at.

import { h, rescueFocus } from "./dom.js";

const RETRY_MS = 250;
const OWN_DOING_MS = 1500;

const heldBack = h("p.held-back", { role: "status", hidden: true }, "There is news. It appears when you move the pointer away.");
const holding = new Set();
let freeUntil = 0;
document.body.append(heldBack);
for (const type of ["click", "keydown", "drop", "change"]) addEventListener(type, release, { capture: true });

/** Let the lists change for a moment, to show the result of what the user has just done. */
export function release() {
  freeUntil = performance.now() + OWN_DOING_MS;
}

const isAimedAt = () => performance.now() > freeUntil && matchMedia("(hover: hover)").matches && document.querySelector(".steady > :hover");

/**
 * Return a function that makes `container` show a list of items. An element is kept for as long
 * as its item's `key` is the same, so that pictures do not flicker and the focus stays put.
 *
 * While the pointer is over an item of any `steady` list, none comes, goes or moves, or a click
 * would land on another. Items with the same `identity` are still brought up to date in place.
 */
export function keyedList(container, key, build, { identity = key, steady = true } = {}) {
  let shown = new Map();
  let isFirst = true;
  let retry;
  container.classList.toggle("steady", steady);

  function show(items) {
    clearTimeout(retry);
    const wanted = new Map(items.map((item) => [JSON.stringify(identity(item)), item]));
    const moves = [...wanted.keys()].join() !== [...shown.keys()].join();
    const held = steady && moves && !isFirst && container.isConnected && isAimedAt();
    const focused = [...container.children].findIndex((child) => child.matches(":focus-within"));
    const next = new Map();
    for (const id of (held ? shown : wanted).keys()) {
      const item = wanted.get(id);
      const version = item === undefined ? undefined : JSON.stringify(key(item));
      const old = shown.get(id);
      const entry = old && [undefined, old.version].includes(version) ? old : { version, element: build(item) };
      entry.element.classList.toggle("gone", item === undefined);
      next.set(id, entry);
    }
    for (const [id, { element }] of shown) if (next.get(id)?.element !== element) element.remove();
    [...next.values()].forEach(({ element }, index) => {
      const occupant = container.children[index] ?? null;
      if (occupant !== element) container.insertBefore(element, occupant);
    });
    shown = next;
    isFirst = false;
    holding[held ? "add" : "delete"](container);
    heldBack.hidden = !holding.size;
    if (held) retry = setTimeout(show, RETRY_MS, items);
    if (focused >= 0) rescueFocus(container.children[focused] ?? container.lastElementChild);
  }
  return show;
}
