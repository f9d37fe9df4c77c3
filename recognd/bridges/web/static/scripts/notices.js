// What needs the owner's attention. Whatever stops people being seen is shown on every page.

import { h, icon } from "./dom.js";
import { keyedList } from "./lists.js";
import { onOverview } from "./overview.js";
import { capital } from "./words.js";

const TROUBLE = {
  dark: "The picture is too dark for faces to be recognised.",
  stalled: "The camera has stopped sending new frames.",
  offline: "The camera is not connected.",
};

export const troubleOf = (camera) => (camera.problem ? capital(camera.problem) : (TROUBLE[camera.state] ?? ""));

/** Keep `container` showing `noticesOf(status)`: a list of {text, grave, action}. */
export function showNotices(container, noticesOf, signal) {
  const show = keyedList(container, ({ text }) => text, notice);
  onOverview(({ status }) => show(noticesOf(status).filter(Boolean)), signal);
  return container;
}

export function alarmsOf({ cameras, extractors, plugins, erasure_problem, history, fleet }) {
  const dead = Object.entries(cameras).filter(([, { state }]) => state !== "online");
  const faulty = Object.entries(plugins).filter(([, { fault }]) => fault);
  return [
    ...dead.map(([name, camera]) => `Camera ${name} is ${camera.state}. ${troubleOf(camera)}`),
    !extractors.length && "No extractor is usable, so nobody is named. “recognd doctor” says why.",
    ...faulty.map(([name, { fault }]) => `The ${name} plugin has failed: ${fault}`),
    erasure_problem && `Someone who is forgotten is still on the disk, until it can be written: ${erasure_problem}`,
    history.problem && `The history has a problem: ${history.problem}`,
    fleet?.problem && `This device is out of touch with its fleet: ${fleet.problem.startsWith("PostgreSQL") ? "“recognd status” says why." : fleet.problem}`,
  ].map((text) => text && { text, grave: true });
}

function notice({ text, grave, action }) {
  return h(grave ? "p.notice.grave" : "p.notice", null, icon(grave ? "warning" : "people"), h("span", null, text), action?.());
}
