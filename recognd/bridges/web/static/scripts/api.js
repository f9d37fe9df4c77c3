// Talking to the console's server. login.py explains the proof that goes with the cookie.

import { capital } from "./words.js";

const PROOF = "recognd-proof";

// The daemon's own words for these refusals mention options of the command line.
const REWORDED = {
  looks_like_another: ({ other }) => `this looks like ${other}`,
  unlike_person: ({ error }) => error.replace(/;[^;]*--force$/, ""),
  several_faces: ({ faces }) => (faces ? `there are ${faces.length} faces in this photo` : "more than one person was in view"),
};

/** `status` is 0 if the server was not reached. `forceable` and `faces` say what may be tried next. */
export class Refusal extends Error {
  constructor(status, reply) {
    const { code, faces } = reply;
    super(capital(REWORDED[code]?.(reply) ?? reply.error));
    Object.assign(this, { status, code, faces, forceable: ["looks_like_another", "unlike_person"].includes(code) });
  }
}

async function send(method, path, query, options) {
  const fields = Object.entries(query ?? {}).filter(([, value]) => value !== undefined && value !== null);
  const headers = { "X-Recognd-Proof": localStorage.getItem(PROOF) ?? "" };
  const url = `${path}?${new URLSearchParams(fields)}`;
  const response = await fetch(url, { method, headers, ...options }).catch(() => {
    throw new Refusal(0, { error: "the console cannot be reached" });
  });
  if (response.ok) return response;
  const fallback = { error: `the console answered ${response.status} ${response.statusText}` };
  throw new Refusal(response.status, await response.json().catch(() => fallback));
}

export async function get(route, query, options) {
  return (await send("GET", `/api/${route}`, query, options)).json();
}

export async function post(route, query, options) {
  return (await send("POST", `/api/${route}`, query, options)).json();
}

export async function getBlob(route, query) {
  return (await send("GET", `/api/${route}`, query)).blob();
}

export const jpegOf = (base64) => new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))]);

export const hasSession = () => localStorage.getItem(PROOF) !== null;

export async function signIn(token) {
  const response = await send("POST", "/sign-in", null, { body: JSON.stringify({ token }) });
  localStorage.setItem(PROOF, (await response.json()).proof);
}

/** Waits for nothing: the server may be gone, and the cookie is of no use without the proof. */
export function signOut() {
  post("sign-out", null, { keepalive: true, signal: AbortSignal.timeout(3000) }).catch(() => {});
  localStorage.removeItem(PROOF);
}
