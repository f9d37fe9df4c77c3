// Filters that live in the address, as in #history/from=2027-01-25&to=2027-01-31&person=ID.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { overview } from "./overview.js";
import { isDay, isoDay, startOf } from "./words.js";

const EVERY_DEVICE = "+"; // which no device may be called
export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

function presets() {
  const now = new Date();
  const [year, month, date] = [now.getFullYear(), now.getMonth(), now.getDate()];
  const firstDay = new Intl.Locale(navigator.language).getWeekInfo?.().firstDay ?? 1;
  const week = date - ((now.getDay() - firstDay + 7) % 7);
  const whole = (which) => [new Date(year, which, 1), new Date(year, which + 1, 0)].map(isoDay);
  const days = (from, to) => [from, to].map((day) => isoDay(new Date(year, month, day)));
  return new Map([
    ["Any time", ["", ""]],
    ["Today", days(date, date)],
    ["Yesterday", days(date - 1, date - 1)],
    ["This week", days(week, week + 6)],
    ["Last week", days(week - 7, week - 1)],
    ["Last 7 days", days(date - 6, date)],
    ["This month", whole(month)],
    ["Last month", whole(month - 1)],
  ]);
}

export class Filters {
  /** `onChange` is called when the user changes one. `usual` names the period to start with. */
  constructor(section, address, onChange, usual) {
    Object.assign(this, { section, onChange, values: new URLSearchParams(address) });
    const day = this.values.get("day");
    this.values.delete("day");
    if (day || (usual && !address)) this.#put(day ? [day, day] : presets().get(usual));
  }

  get(key) {
    return this.values.get(key);
  }

  /** The API's parameters. It throws, in words for the user, if the period makes no sense. */
  query() {
    const { from, to, device, ...others } = Object.fromEntries(this.values);
    if ([from, to].some((day) => day && !isDay(day))) throw new Error("That is not a day. Choose one from the calendar.");
    if (from && to && from > to) throw new Error("The period ends before it begins.");
    const known = Object.fromEntries(["person", "camera", "visitor", "group"].map((key) => [key, others[key]]));
    return { ...known, device: device === EVERY_DEVICE ? null : device, since: from && startOf(from), until: to && startOf(to, 1) };
  }

  /** For a file's name. */
  get period() {
    return [...new Set([this.get("from"), this.get("to")])].filter(Boolean).map((day) => `-${day}`).join("");
  }

  periodFields() {
    const choices = presets();
    const select = h("select", null, [...choices.keys()].map((name) => h("option", null, name)), h("option", { hidden: true }, "Custom"));
    const inputs = ["from", "to"].map(() => h("input", { type: "date", max: "9999-12-31" }));
    const show = (isChosen) => {
      const days = ["from", "to"].map((key) => this.get(key) ?? "");
      inputs.forEach((input, index) => input.value !== days[index] && (input.value = days[index]));
      if (!isChosen) select.value = [...choices].find(([, each]) => each.join() === days.join())?.[0] ?? "Custom";
    };
    const choose = (days, isChosen) => {
      this.#put(days);
      show(isChosen);
      this.#changed();
    };
    select.addEventListener("change", () => choose(choices.get(select.value), true));
    for (const input of inputs) input.addEventListener("change", () => choose(inputs.map(({ value }) => value)));
    show();
    return [field("Period", select), field("From", inputs[0]), field("To", inputs[1])];
  }

  /** A field, and `offer(choices)`, which takes pairs of a value and its text. */
  select(label, key, all, unknown = (value) => value) {
    const select = h("select", {
      onchange: () => {
        this.#set(key, select.value);
        this.#changed();
      },
    });
    const offer = (choices) => {
      const [texts, chosen] = [new Map([["", all], ...choices]), this.get(key) ?? ""];
      if (!texts.has(chosen)) texts.set(chosen, unknown(chosen));
      fill(select, [...texts].map(([value, text]) => Object.assign(h("option", null, text), { value })));
      select.value = chosen;
    };
    offer([]);
    return { field: field(label, select), offer };
  }

  /** Nothing on a lone device. `onDevices` is told the fleet's devices, if each may be chosen. */
  deviceField(onDevices) {
    if (!overview.status.fleet) return null;
    const { field, offer } = this.select("Device", "device", "This device");
    const whole = [EVERY_DEVICE, "The whole fleet"];
    offer([whole]);
    if (onDevices) {
      get("fleet/devices").then(({ devices }) => {
        offer([whole, ...devices.map(({ device }) => [device, device])]);
        onDevices(devices);
      }, () => {}); // the list says what is wrong
    }
    return field;
  }

  #put([from, to]) {
    this.#set("from", from);
    this.#set("to", to);
  }

  #set(key, value) {
    if (value) this.values.set(key, value);
    else this.values.delete(key);
  }

  #changed() {
    history.replaceState(null, "", `#${this.section}/${this.values}`);
    this.onChange();
  }
}

const field = (label, control) => h("label.field", null, label, control);
