// People who have a name but no photo yet. The tab remembers them, and the address only a key.

export const isNewcomer = (id) => id.startsWith("new-");

/** `subject` is {name, namesake}, and gets a `person` with the first photo. Returns the key. */
export function noteNewcomer(subject, key = `new-${Date.now()}`) {
  sessionStorage.setItem(key, JSON.stringify(subject.person ? { person: subject.person } : subject));
  return key;
}

export const newcomer = (key) => JSON.parse(sessionStorage.getItem(key)) ?? {};
