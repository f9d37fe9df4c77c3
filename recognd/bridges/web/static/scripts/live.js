// The Live page: the cameras, their health, and a feed of visits.

import { emptyState, h, heading, setText } from "./dom.js";
import { keyedList } from "./lists.js";
import { showNotices, troubleOf } from "./notices.js";
import { onOverview } from "./overview.js";
import { viewfinder } from "./viewfinder.js";
import { visitKey, visitRow } from "./visits.js";
import { capital, count, duration, who } from "./words.js";
import { zones } from "./zones.js";

const FEED_LENGTH = 8;
const RATE_SAMPLES = 6;
const NOBODY = { text: "Nobody is enrolled yet, so everyone is a stranger.", action: () => h("a", { href: "#people" }, "Add a person") };

export function livePage(signal) {
  const summary = h("p.lede");
  const notices = showNotices(h("div"), ({ people }) => [!people && NOBODY], signal);
  const cameras = h("div.cameras");
  const feed = h("ol.rows");
  const quiet = h("p.placeholder", null, "Nobody has come by yet.");
  const spoken = h("p.unseen", { role: "status" });
  const noCamera = emptyState("camera", "No camera is set up",
    h("p", null, "Add one to the settings, then run ", h("code", null, "recognd reload"), "."),
    h("pre", null, '[cameras.door]\nsource = "/dev/video0"'));

  const showCameras = keyedList(cameras, (name) => name, (name) => cameraCard(name, signal), { steady: false });
  const showFeed = keyedList(feed, visitKey, visitRow, { identity: ({ visit }) => visit });
  onOverview(({ status, visits }) => {
    const names = Object.keys(status.cameras);
    const present = status.present.map((visit) => `${who(visit)} at ${visit.camera}`);
    setText(summary, `${count(status.people, "person", "people")} enrolled · running for ${duration(status.uptime)}`);
    setText(spoken, present.length ? `In view: ${present.join(", ")}` : "Nobody in view");
    showCameras(names);
    showFeed(visits.slice(0, FEED_LENGTH));
    noCamera.hidden = names.length > 0;
    quiet.hidden = visits.length > 0;
  }, signal);

  return [
    h("header.title", null, h("div", null, heading("Live"), summary)),
    notices,
    h("div.live", null,
      h("div", null, cameras, noCamera),
      h("section.card", { "aria-label": "Visits" },
        h("header", null, h("h2", null, "Visits"), h("a", { href: "#visitors" }, "Review")), feed, quiet)),
    spoken,
  ];
}

function cameraCard(name, signal) {
  const badge = h("span.badge");
  const trouble = h("p.trouble");
  const figures = { "Frame rate": h("dd"), Delay: h("dd"), "Usable faces": h("dd"), Skipped: h("dd"), Unsure: h("dd") };
  const advice = h("p.trouble.advice");
  const removed = new AbortController();
  const lifetime = AbortSignal.any([signal, removed.signal]);
  const areas = zones(name);
  let history = [];

  onOverview(({ status }) => {
    const camera = status.cameras[name];
    if (!camera) return removed.abort();
    const earlier = history.filter((then) => then.uptime < status.uptime && then.frames <= camera.frames);
    history = [...earlier, { uptime: status.uptime, frames: camera.frames }].slice(-RATE_SAMPLES);
    const rate = (camera.frames - history[0].frames) / (status.uptime - history[0].uptime);
    const flowing = ["online", "dark"].includes(camera.state);
    areas.show(camera);
    badge.className = `badge ${camera.state}`;
    setText(badge, capital(camera.state));
    setText(trouble, troubleOf(camera));
    setText(figures["Frame rate"], flowing && Number.isFinite(rate) ? `${Math.round(rate)} fps` : "–");
    setText(figures.Delay, flowing ? `${Math.round(camera.lag * 1000)} ms` : "–");
    setText(figures["Usable faces"], camera.usable.toLocaleString("en"));
    setText(figures.Skipped, reasons(camera.skipped));
    setText(figures.Unsure, reasons(camera.unsure));
    setText(advice, (camera.advice ?? "").replace(/`(.*?)`/g, "“$1”"));
  }, lifetime);

  return h("section.card.camera", { "aria-label": `Camera ${name}` },
    h("header", null, h("h2", null, name), badge),
    trouble,
    viewfinder(name, lifetime, undefined, areas.overlay),
    h("dl.figures", null, Object.entries(figures).map(([term, value]) => h("div", null, h("dt", null, term), value))),
    advice,
    areas.panel);
}

function reasons(counts) {
  const commonestFirst = Object.entries(counts).sort(([, a], [, b]) => b - a);
  return commonestFirst.map(([why, n]) => `${n.toLocaleString("en")} ${why}`).join("; ") || "None";
}
