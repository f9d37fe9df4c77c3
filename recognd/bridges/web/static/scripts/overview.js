// What the daemon is doing, asked for every second while the page is visible.

import { get } from "./api.js";

const PERIOD_MS = 1000;
const PATIENCE_MS = 5000;

const news = new EventTarget();
let timer, latestRequest;

/** The latest reply: {status, visits, gallery, upload_limit}. */
export let overview = null;

/** Ask now, and go on asking. */
export async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const request = (latestRequest = get("overview", null, { signal: AbortSignal.timeout(PATIENCE_MS) }));
  const [{ value, reason }] = await Promise.allSettled([request]);
  if (request !== latestRequest) return;
  timer = setTimeout(refresh, PERIOD_MS);
  if (value) overview = { ...value, visits: value.visits ?? overview?.visits ?? [] };
  news.dispatchEvent(new CustomEvent(value ? "overview" : "outage", { detail: reason }));
}

export function stopRefreshing() {
  clearTimeout(timer);
  overview = latestRequest = null;
}

/** Call `listener` with each overview, starting with the present one, until `signal` aborts. */
export function onOverview(listener, signal) {
  news.addEventListener("overview", () => listener(overview), { signal });
  if (overview) listener(overview);
}

export function onOutage(listener) {
  news.addEventListener("outage", (event) => listener(event.detail));
}

/** Call `load` now and whenever `stateOf(overview)` has changed, never twice at once. */
export function onChange(stateOf, load, onFailure, signal) {
  let loaded, busy;
  onOverview(async (latest) => {
    const state = JSON.stringify(stateOf(latest));
    if (busy || state === loaded) return;
    busy = true;
    await load().then(() => (loaded = state), onFailure);
    busy = false;
  }, signal);
}

export const onGalleryChange = (...rest) => onChange(({ gallery }) => gallery, ...rest);

document.addEventListener("visibilitychange", () => latestRequest && refresh());
