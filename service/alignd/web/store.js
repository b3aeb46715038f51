// Keeps each browser tab's work over a reload. If the browser refuses to, the page works on without.

const KEPT_MILLISECONDS = 7 * 24 * 3600 * 1000;
const tab = (sessionStorage.tab ??= `${Date.now()}-${Math.random()}`);

const answer = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const opening = indexedDB.open("alignd", 1);
opening.onupgradeneeded = () => opening.result.createObjectStore("work").createIndex("time", "time");
const database = answer(opening);
const shelf = async (mode) => (await database).transaction("work", mode).objectStore("work");

async function change(edit) {
  const { transaction } = await shelf("readwrite");
  edit(transaction.objectStore("work"));
  transaction.commit();
  await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
}

export const keep = (name, value) =>
  change((work) => work.put({ time: Date.now(), value }, [tab, name])).catch(() => {
    document.getElementById("unkept").hidden = false;
    // What was kept before is no longer true.
    return change((work) => work.delete([tab, name])).catch(() => {});
  });

export const recall = (name) =>
  shelf("readonly")
    .then((work) => answer(work.get([tab, name])))
    .then(
      (kept) => kept?.value,
      () => undefined,
    );

export const forget = () => change((work) => work.delete(IDBKeyRange.bound([tab], [tab, []])));

export async function forgetOldTabs() {
  const old = IDBKeyRange.upperBound(Date.now() - KEPT_MILLISECONDS);
  const keys = await answer((await shelf("readonly")).index("time").getAllKeys(old));
  await change((work) => keys.filter(([owner]) => owner !== tab).forEach((key) => work.delete(key)));
}
