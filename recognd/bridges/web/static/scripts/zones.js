// A camera's zones, shown over its picture, and a way to draw one and copy the setting for it.

import { button, fill, h, setText, toast } from "./dom.js";

const FEWEST_CORNERS = 3;
const MOST_CORNERS = 100;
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
  const discard = button("", startOver, "Discard");
  const done = button("", finish, "Done");
  const start = [button("", () => draw("zone"), "Draw the zone"), button("", () => draw("ignore"), "Draw an area to ignore")];
  const drawing = [button("", undo, "Undo"), done];
  const editor = h("div.zone-editor", null, advice, setting, h("div.actions", null, copy, drawing, start, discard));
  let key = null;
  let corners = [];
  let cursor = null;
  let ignored = [];
  let shown;
  let drawn = JSON.parse(sessionStorage.getItem(`zones ${camera}`)) ?? { ignore: [] };

  /** What has been drawn, with the present polygon if it is sound. */
  function result() {
    if (!key || flawOf(corners)) return drawn;
    return key === "zone" ? { ...drawn, zone: corners } : { ...drawn, ignore: [...drawn.ignore, corners] };
  }

  function keep(polygons) {
    sessionStorage.setItem(`zones ${camera}`, JSON.stringify((drawn = polygons)));
  }

  function draw(which) {
    [key, corners, cursor] = [which, [], null];
    render();
    overlay.focus();
  }

  function finish() {
    if (corners.length && flawOf(corners)) return; // the advice says what is wrong
    keep(result());
    draw(null);
    start[0].focus();
  }

  function startOver() {
    if (!key) keep({ ignore: [] });
    draw(null);
    start[0].focus();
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
    else if (event.key === "Escape") return flawOf(corners) ? startOver() : finish();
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
    const { zone, ignore } = result();
    const flaw = key && corners.length > 0 && flawOf(corners);
    const text = (name, value) => `${name} = ${JSON.stringify(value).replaceAll(",", ", ")}`;
    const lines = [zone && text("zone", zone), ignore.length > 0 && text("ignore", [...ignored, ...ignore])].filter(Boolean);
    overlay.classList.toggle("drawing", Boolean(key));
    overlay.inert = !key;
    overlay.tabIndex = 0;
    overlay.ariaLabel = "Click each corner, or move with the arrow keys and press Enter";
    for (const each of start) each.hidden = Boolean(key);
    for (const each of drawing) each.hidden = !key;
    copy.hidden = discard.hidden = advice.hidden = !key && !lines.length;
    setting.hidden = copy.disabled = !lines.length || Boolean(flaw);
    done.disabled = Boolean(flaw);
    fill(draft, drawn.zone && key !== "zone" && outline("draft zone", drawn.zone), drawn.ignore.map((polygon) => outline("draft ignore", polygon)), key && outline(`draft ${key}`, corners));
    fill(marks, corners.map((corner) => mark("corner", corner)), cursor && mark("cursor", cursor));
    setText(setting, lines.join("\n"));
    if (key && corners.length < FEWEST_CORNERS) setText(advice, `Click the corners of the area ${key === "zone" ? "in which faces count" : "to ignore"}, or use the arrow keys and Enter.`);
    else setText(advice, flaw || `Nothing changes until you put this in the settings of camera ${camera}, and run “recognd reload”.`);
  }

  function show({ zone, ignore }) {
    if (shown === (shown = JSON.stringify([zone, ignore]))) return;
    ignored = ignore;
    const isNew = (polygon) => !shown.includes(JSON.stringify(polygon));
    keep({ zone: drawn.zone && isNew(drawn.zone) ? drawn.zone : undefined, ignore: drawn.ignore.filter(isNew) });
    const outside = zone && shape("path", { class: "outside", d: `M0,0H1V1H0ZM${zone.join(" ")}Z` });
    fill(saved, outside, zone && outline("zone", zone), ignore.map((polygon) => outline("ignore", polygon)));
    render();
  }

  render();
  return { overlay, panel: h("div.zone-panel", null, editor), show };
}

/** Why these corners make no area that the settings would take, if they do not. */
function flawOf(corners) {
  if (corners.length < FEWEST_CORNERS) return "An area needs three corners.";
  if (corners.length > MOST_CORNERS) return `An area may have ${MOST_CORNERS} corners at most.`;
  if (new Set(corners.map(String)).size < corners.length) return "Two corners are in the same place. Undo one.";
  const side = ([ax, ay], [bx, by], [x, y]) => Math.sign(Math.round(1e4 * ((bx - ax) * (y - ay) - (by - ay) * (x - ax))));
  if (corners.every((corner) => !side(corners[0], corners[1], corner))) return "The corners are all on one line.";
  const edges = corners.map((corner, index) => [corner, corners[(index + 1) % corners.length]]);
  const parts = ([a, b], [c, d]) => side(a, b, c) * side(a, b, d) < 0;
  return edges.some((one) => edges.some((other) => parts(one, other) && parts(other, one))) && "The outline crosses itself. Undo a corner, or go on round.";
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
