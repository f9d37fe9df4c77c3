// Modal dialogs. The browser's own <dialog> holds the focus, and closes on Escape.

import { getAll } from "./api.js";
import { button, fill, h, rescueFocus } from "./dom.js";
import { release } from "./lists.js";
import { refresh } from "./overview.js";
import { distinctNames } from "./words.js";

/**
 * Open a form, and return its dialog. `submit({force, namesake, prepared})` makes the change: the dialog
 * closes if it succeeds, and shows the refusal if not. It cannot be cancelled, so whatever is slow
 * belongs in `prepare(signal)`, which changes nothing, and is not done again for "anyway".
 * `submit` may return a function that opens the next dialog.
 */
export function openDialog({ title, content, action, danger, prepare, submit, anyway = "Enrol anyway" }) {
  const closed = new AbortController();
  const problem = h("div.problem", { role: "alert" });
  const cancel = button("", () => dialog.close(), "Cancel");
  const confirm = h(danger ? "button.danger" : "button.primary", null, action);
  const form = h("form", { novalidate: true },
    h("h2", { id: "dialog-title" }, title), content, problem, h("footer", null, cancel, confirm));
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" }, form);
  let prepared;

  async function attempt(force, namesake) {
    if (confirm.ariaDisabled === "true") return;
    confirm.ariaDisabled = "true"; // not `disabled`, which would drop the focus
    if (force || namesake) confirm.focus();
    fill(problem);
    try {
      if (!force && !namesake) prepared = await prepare?.(closed.signal);
      if (!dialog.open) return;
      cancel.disabled = true;
      const next = await submit({ force, namesake, prepared });
      dialog.close();
      if (typeof next === "function") next();
      release();
      refresh();
    } catch (refusal) {
      fill(problem, h("p", null, refusal.message),
        refusal.mayBeNamesake && button("", () => attempt(false, true), "Someone else with this name"),
        refusal.forceable && button("", () => attempt(true), anyway));
    }
    confirm.ariaDisabled = null;
    cancel.disabled = false;
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const wrong = form.querySelector(":invalid");
    if (!wrong) return attempt(false);
    fill(problem, h("p", null, wrong.validationMessage));
    wrong.focus();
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

/** `check(text)` may return what is wrong with it, which keeps the form from being sent. */
export function textField(label, attributes, hint, check) {
  const input = h("input", { autocomplete: "off", spellcheck: "false", dir: "auto", ...attributes });
  input.addEventListener("focus", () => input.select(), { once: true });
  input.addEventListener("input", () => input.setCustomValidity(check?.(input.value) || ""));
  return { input, field: h("div", null, h("label.field", null, label, input), hint && h("small", null, hint)) };
}

const MAX_NAME = 200;
const checkName = (text) => [...text.trim()].length > MAX_NAME && `A name may have at most ${MAX_NAME} characters.`;

export const nameField = (value) => textField("Name", { required: true, value }, null, checkName);

/**
 * A name field that offers those who are enrolled. `whom()` gives {person} for one of them, as they
 * were called when it was opened, and {name} for anyone else, or with `namesake` for someone new.
 */
export function personField({ value, label = "Name", except } = {}) {
  const { field, input } = textField(label, { required: true, list: "names", value }, null, checkName);
  const everyone = getAll("people", "people").then((people) => distinctNames(people).map(([person, text], index) => ({ ...people[index], text })).filter(({ person }) => person !== except));
  everyone.then((people) => {
    field.append(h("datalist", { id: "names" }, people.map(({ text }) => h("option", { value: text }))));
  }, () => {}); // `whom` reports it
  const key = (name) => name.normalize().trim().replace(/\s+/g, " ").replaceAll("’", "'").toLowerCase();
  async function whom(namesake) {
    const called = (await everyone).filter(({ name, text }) => [name, text].map(key).includes(key(input.value)));
    if (namesake || !called.length) return { name: called[0]?.name ?? input.value.trim(), namesake };
    if (called.length > 1) throw new Error(`${called.length} people have that name. Choose one from the list`);
    return { person: called[0].person };
  }
  return { field, input, whom };
}
