// Putting the daemon's facts into words.

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function count(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

export const outcome = ({ verdict, liveness }) => (liveness === "spoof" ? liveness : verdict);

export const who = (visit) => visit.name ?? capital(outcome(visit));

export const clockTime = (unixSeconds) => new Date(unixSeconds * 1000).toLocaleTimeString([], { timeStyle: "short" });

/** It changes at midnight, so whatever shows it must be made again then. */
export function when(unixSeconds) {
  const today = new Date(unixSeconds * 1000).toDateString() === new Date().toDateString();
  return today ? clockTime(unixSeconds) : `${dayName(unixSeconds)}, ${clockTime(unixSeconds)}`;
}

export function dayName(unixSeconds) {
  const [date, now] = [new Date(unixSeconds * 1000), new Date()];
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  const daysAgo = Math.round((now.setHours(0, 0, 0, 0) - new Date(date).setHours(0, 0, 0, 0)) / 86400e3);
  return ["Today", "Yesterday"][daysAgo] ?? date.toLocaleDateString([], { weekday: "short", day: "numeric", month: "short", year });
}

/** The start of a YYYY-MM-DD day, or of a later one, in Unix seconds. */
export function startOf(isoDay, daysLater = 0) {
  const date = new Date(`${isoDay}T00:00`);
  return date.setDate(date.getDate() + daysLater) / 1000;
}

export const isoDay = (date) => date.toLocaleDateString("sv", { year: "numeric", month: "2-digit", day: "2-digit" });

export const isDay = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && text >= "1970" && isoDay(new Date(`${text}T12:00`)) === text;

/** Pairs of an id and a name, with something after it if two people have that name. */
export function distinctNames(people) {
  const namesakes = Map.groupBy(people, ({ name }) => name.toLowerCase());
  return people.map(({ person, name, external_id }) => [person, namesakes.get(name.toLowerCase()).length > 1 ? `${name} (${external_id ?? person.slice(0, 6)})` : name]);
}

export const day = (unixSeconds) => new Date(unixSeconds * 1000).toLocaleDateString([], { dateStyle: "medium" });

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export function enrolled({ name, added }) {
  return added ? `Enrolled ${count(added, "photo")} of ${name}` : `Already enrolled as ${name}`;
}

const ALPHABET = [..."abcdefghijklmnopqrstuvwxyz", "ae", "oe", "ss"];
const collator = new Intl.Collator("en", { sensitivity: "base" });
const plainLetters = new Map([["ı", "i"], ["þ", "th"]]); // which even English sorts apart

function plain(letter) {
  if (!plainLetters.has(letter)) plainLetters.set(letter, ALPHABET.find((each) => !collator.compare(each, letter)) ?? letter);
  return plainLetters.get(letter);
}

/** For searching, as on any keyboard: José, Łukasz and O’Brien are found by jose, lukasz and obrien. */
export function folded(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\p{M}\p{P}\p{Z}\p{Sk}\p{Cf}ʹ-ʿ]/gu, "").replace(/\p{Script=Latin}/gu, plain);
}
