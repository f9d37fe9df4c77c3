// Which page is shown: the one that the address names, the sign-in form, or an outage.

import { hasSession, signIn, signOut } from "./api.js";
import { attendancePage } from "./attendance.js";
import { auditPage } from "./audit.js";
import { emptyState, fill, h, setText } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { historyPage } from "./history.js";
import { livePage } from "./live.js";
import { alarmsOf, showNotices } from "./notices.js";
import { onOutage, onOverview, overview, refresh, stopRefreshing } from "./overview.js";
import { peoplePage } from "./people.js";
import { personPage } from "./person.js";
import { signInPage } from "./sign-in.js";
import { dropUploads } from "./uploads.js";
import { visitorsPage } from "./visitors.js";

const PAGES = new Map([
  ["#live", livePage],
  ["#people", (signal, id) => (id ? personPage(signal, id) : peoplePage(signal))],
  ["#visitors", visitorsPage],
  ["#history", historyPage],
  ["#attendance", attendancePage],
  ["#audit", auditPage],
  ["#fleet", fleetPage],
]);

const [page, alarms, outage, device, signOutButton] = ["page", "alarms", "outage", "device", "sign-out"].map((id) => document.getElementById(id));
let leaving = new AbortController();
let outageStatus = null;

/** `build(signal)` makes the page's content. The signal aborts when the page is left. */
function show(title, build) {
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.title = `${title} · recognd`;
  fill(page, build(leaving.signal));
  page.querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function route() {
  if (location.hash.startsWith("#token=")) return useToken(location.hash.slice("#token=".length));
  if (!hasSession()) return showSignIn();
  if (!overview) return refresh(); // its reply routes again
  const [section, id] = location.hash.split("/");
  const current = PAGES.has(section) ? section : "#live";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === current ? "page" : null;
  document.body.dataset.state = "signed-in";
  show(document.querySelector("nav [aria-current]").textContent, (signal) => PAGES.get(current)(signal, id));
}

async function useToken(token) {
  history.replaceState(null, "", "#live");
  try {
    await signIn(token);
  } catch (refusal) {
    if (!hasSession()) return showSignIn(refusal.message); // an old link signs nobody out
  }
  route();
}

function showSignIn(problem) {
  stopRefreshing();
  showOutage(null);
  document.body.dataset.state = "signed-out";
  show("Sign in", () => signInPage(problem, useToken));
}

function leave(problem) {
  dropUploads();
  signOut();
  for (const element of [device, alarms, document.getElementById("toasts")]) fill(element);
  showSignIn(problem);
}

function showOutage(refusal) {
  if ((refusal?.status ?? null) === outageStatus) return;
  outageStatus = refusal?.status ?? null;
  page.hidden = alarms.hidden = Boolean(refusal);
  device.classList.toggle("down", Boolean(refusal));
  fill(outage, refusal && h("h1.unseen", null, "Not connected"), refusal && emptyState("warning", ...explain(refusal),
    h("p.waiting", null, h("span.spinner"), "Trying again every second")));
}

function explain({ status, message }) {
  const start = (command) => h("p", null, "Start it with ", h("code", null, command), ", or start its service.");
  if (status === 503) return ["recognd is not running", start("recognd run")];
  if (status === 0) return ["The console cannot be reached", start("recognd web")];
  return ["recognd is not answering", h("p", null, status === 429 ? "It is busy, or has hung." : `${message}.`)];
}

onOverview(({ status }) => {
  showOutage(null);
  setText(device, status.device);
  document.getElementById("fleet-link").hidden = !status.fleet;
  if (document.body.dataset.state !== "signed-in") route();
});
showNotices(alarms, alarmsOf);
onOutage((refusal) => {
  if (refusal.status === 401) return leave("Your login has ended");
  if (!overview) document.body.dataset.state = "waiting";
  showOutage(refusal);
});
signOutButton.addEventListener("click", () => leave());
addEventListener("hashchange", route);
// Otherwise a dropped file would replace the console.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
route();
