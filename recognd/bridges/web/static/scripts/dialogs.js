// Modal dialogs. The browser's own <dialog> holds the focus, and closes on Escape.

import { getAll } from "./api.js";
import { button, fill, h, rescueFocus } from "./dom.js";
import { release } from "./lists.js";
import { refresh } from "./overview.js";

/**
 * Open a form, and return its dialog. `submit({force, prepared})` makes the change: the dialog
 * closes if it succeeds, and shows the refusal if not. It cannot be cancelled, so whatever is slow
 * belongs in `prepare(signal)`, which changes nothing, and is not done again for "anyway".
 * `submit` may return a function that opens the next dialog.
 */
export function openDialog({ title, content, action, danger, prepare, submit, anyway = "Enrol anyway" }) {
  const closed = new AbortController();
  const problem = h("div.problem", { role: "alert" });
  const cancel = button("", () => dialog.close(), "Cancel");
  const confirm = h(danger ? "button.danger" : "button.primary", null, action);
  const form = h("form", null,
    h("h2", { id: "dialog-title" }, title), content, problem, h("footer", null, cancel, confirm));
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" }, form);
  let prepared;

  async function attempt(force) {
    if (confirm.ariaDisabled === "true") return;
    confirm.ariaDisabled = "true"; // not `disabled`, which would drop the focus
    if (force) confirm.focus();
    fill(problem);
    try {
      if (!force) prepared = await prepare?.(closed.signal);
      if (!dialog.open) return;
      cancel.disabled = true;
      const next = await submit({ force, prepared });
      dialog.close();
      if (typeof next === "function") next();
      release();
      refresh();
    } catch (refusal) {
      fill(problem, h("p", null, refusal.message), refusal.forceable && button("", () => attempt(true), anyway));
    }
    confirm.ariaDisabled = null;
    cancel.disabled = false;
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(false);
  });
  form.addEventListener("input", () => fill(problem)); // "anyway" was about the earlier name
  dialog.addEventListener("cancel", (event) => cancel.disabled && event.preventDefault());
  dialog.addEventListener("close", () => {
    closed.abort();
    dialog.remove();
    rescueFocus();
  });
  document.body.append(dialog);
  dialog.showModal();
  (form.querySelector("input") ?? (danger ? cancel : confirm)).focus();
  return dialog;
}

export function textField(label, attributes, hint) {
  const input = h("input", { autocomplete: "off", spellcheck: "false", dir: "auto", ...attributes });
  input.addEventListener("focus", () => input.select(), { once: true });
  return { input, field: h("div", null, h("label.field", null, label, input), hint && h("small", null, hint)) };
}

export const nameField = (value) => textField("Name", { required: true, value });

/**
 * A name field that offers those who are enrolled. `whom()` gives {person} for one of them, as they
 * were called when it was opened, and {name} for anyone else.
 */
export function personField({ value, label = "Name", except } = {}) {
  const { field, input } = textField(label, { required: true, list: "names", value });
  const everyone = getAll("people", "people").then((people) => people.filter(({ person }) => person !== except));
  everyone.then((people) => {
    field.append(h("datalist", { id: "names" }, people.map(({ name }) => h("option", { value: name }))));
  }, () => {}); // `whom` reports it
  const key = (name) => name.normalize().trim().replace(/\s+/g, " ").replaceAll("’", "'").toLowerCase();
  async function whom() {
    const known = (await everyone).find(({ name }) => key(name) === key(input.value));
    return known ? { person: known.person } : { name: input.value.trim() };
  }
  return { field, input, whom };
}
