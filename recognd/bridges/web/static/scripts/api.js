// Talking to the console's server. login.py explains the proof that goes with the cookie.

import { capital } from "./words.js";

const PROOF = "recognd-proof";
const MAX_PAGE = 1000;

// The daemon's own words for these refusals mention parameters of the API.
const REWORDED = {
  looks_like_another: ({ other, expired }) => `this looks like ${other}${expired ? ", who has expired" : ""}`,
  unlike_person: ({ error }) => error.replace(/;.*=true$/, ""),
  name_taken: ({ error }) => error.replace(/;.*=true$/, ""),
  unavailable: ({ error }) => (error.startsWith("PostgreSQL") ? "the fleet’s database cannot be reached." : error),
  several_faces: ({ faces }) => (faces ? `there are ${faces.length} faces in this photo` : "more than one person was in view"),
};

/** `status` is 0 if the server was not reached. The other fields say what may be tried next. */
export class Refusal extends Error {
  constructor(status, reply) {
    const { code, faces } = reply;
    super(capital(REWORDED[code]?.(reply) ?? reply.error));
    Object.assign(this, { status, code, faces, forceable: ["looks_like_another", "unlike_person", "name_taken"].includes(code) });
    this.mayBeNamesake = code === "unlike_person" && reply.error.includes("namesake");
    this.isPassing = [0, 408, 429].includes(status) || status >= 500 || code === "unavailable";
  }
}

const given = (fields) => Object.entries(fields ?? {}).filter(([, value]) => value !== undefined && value !== null);

async function request(method, path, query, options) {
  const headers = { "X-Recognd-Proof": localStorage.getItem(PROOF) ?? "" };
  const response = await fetch(`${path}?${new URLSearchParams(given(query))}`, { method, headers, ...options }).catch(({ name }) => {
    if (name === "TimeoutError") throw new Refusal(408, { error: "it is running, but has not answered for some seconds" });
    throw new Refusal(0, { error: "the console cannot be reached" });
  });
  if (response.ok) return response;
  const fallback = { error: `the console answered ${response.status} ${response.statusText}` };
  throw new Refusal(response.status, await response.json().catch(() => fallback));
}

/** Any route of the API: docs/api.md lists them. */
export async function send(method, route, query, options) {
  return (await request(method, `/v1/${route}`, query, options)).json();
}

export const get = (...rest) => send("GET", ...rest);

export const post = (route, fields, options) => send("POST", route, null, { body: JSON.stringify(fields), ...options });

/** The whole of a paged list. */
export async function getAll(route, list) {
  const items = [];
  let after;
  do {
    const page = await get(route, { after, limit: MAX_PAGE });
    items.push(...page[list]);
    after = page.next;
  } while (after);
  return items;
}

export async function getBlob(route, query) {
  return (await request("GET", `/v1/${route}`, query)).blob();
}

/** Save what a route gives as a file. It cannot be a link, which would lack the proof. */
export async function download(name, route, query) {
  const url = URL.createObjectURL(await getBlob(route, query));
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export const jpegOf = (base64) => new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))]);

export const hasSession = () => localStorage.getItem(PROOF) !== null;

export async function signIn(token) {
  const response = await request("POST", "/sign-in", null, { body: JSON.stringify({ token }) });
  localStorage.setItem(PROOF, (await response.json()).proof);
}

/** Waits for nothing: the server may be gone, and the cookie is of no use without the proof. */
export function signOut() {
  post("sign-out", {}, { keepalive: true, signal: AbortSignal.timeout(3000) }).catch(() => {});
  localStorage.removeItem(PROOF);
  sessionStorage.clear();
}
