// A camera's zones, shown over its picture, and a way to draw one and copy the setting for it.

import { button, fill, h, setText, toast } from "./dom.js";

const FEWEST_CORNERS = 3;
const STEP = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** `overlay` goes over the picture and `panel` below it; `show` takes the camera's status. */
export function zones(camera) {
  const saved = shape("g");
  const draft = shape("g");
  const marks = h("div");
  const overlay = h("div.zones", { onclick: click, onkeydown: press, role: "application" },
    fill(shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true }), saved, draft), marks);
  const advice = h("p", { role: "status" });
  const setting = h("pre");
  const copy = button("primary", copySetting, "Copy");
  const start = h("div.actions", null,
    button("", () => draw("zone"), "Draw the zone"), button("", () => draw("ignore"), "Draw an area to ignore"));
  const editor = h("div.zone-editor", null, advice, setting,
    h("div.actions", null, copy, button("", undo, "Undo"), button("", finish, "Done")));
  let key = null;
  let corners = [];
  let cursor = null;
  let ignored = [];
  let shown;

  function draw(which) {
    [key, corners, cursor] = [which, [], null];
    render();
    overlay.focus();
  }

  function finish() {
    draw(null);
    start.firstChild.focus();
  }

  function undo() {
    corners.pop();
    render();
  }

  function click({ clientX, clientY }) {
    if (!key) return;
    const { left, top, width, height } = overlay.getBoundingClientRect();
    corners.push([(clientX - left) / width, (clientY - top) / height].map(tidy));
    render();
  }

  function press(event) {
    if (!key) return;
    const from = cursor ?? [0.5, 0.5];
    if (ARROWS[event.key]) cursor = from.map((value, axis) => tidy(value + STEP * ARROWS[event.key][axis]));
    else if (event.key === "Enter") corners.push((cursor = from));
    else if (event.key === "Escape") return finish();
    else return;
    event.preventDefault();
    render();
  }

  async function copySetting() {
    getSelection().selectAllChildren(setting);
    // The clipboard is offered only to pages on localhost or behind TLS.
    const copied = await navigator.clipboard?.writeText(setting.textContent).then(() => true, () => false);
    toast(copied || document.execCommand("copy") ? "Copied." : "Selected: now copy it with the keyboard.");
  }

  function render() {
    const complete = corners.length >= FEWEST_CORNERS;
    overlay.classList.toggle("drawing", Boolean(key));
    overlay.inert = !key;
    overlay.tabIndex = 0;
    overlay.ariaLabel = "Click each corner, or move with the arrow keys and press Enter";
    [start.hidden, editor.hidden, setting.hidden, copy.disabled] = [Boolean(key), !key, !complete, !complete];
    fill(draft, key && outline(`draft ${key}`, corners));
    fill(marks, corners.map((corner) => mark("corner", corner)), cursor && mark("cursor", cursor));
    const value = JSON.stringify(key === "zone" ? corners : [...ignored, corners]).replaceAll(",", ", ");
    setText(setting, `${key} = ${value}`);
    setText(advice, complete
      ? `Put this line in the settings of camera ${camera}, then run “recognd reload”.`
      : `Click the corners of the area ${key === "zone" ? "in which faces count" : "to ignore"}, or use the arrow keys and Enter.`);
  }

  function show({ zone, ignore }) {
    if (shown === (shown = JSON.stringify([zone, ignore]))) return;
    ignored = ignore;
    const outside = zone && shape("path", { class: "outside", d: `M0,0H1V1H0ZM${zone.join(" ")}Z` });
    fill(saved, outside, zone && outline("zone", zone), ignore.map((polygon) => outline("ignore", polygon)));
  }

  render();
  return { overlay, panel: h("div.zone-panel", null, start, editor), show };
}

/** A click near an edge means the edge. */
function tidy(fraction) {
  if (fraction < STEP * 0.75) return 0;
  return fraction > 1 - STEP * 0.75 ? 1 : Math.round(fraction * 100) / 100;
}

const outline = (kind, corners) => shape("polygon", { class: kind, points: corners.join(" ") });

function mark(kind, [x, y]) {
  const element = h(`span.${kind}`);
  Object.assign(element.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return element;
}

function shape(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
