// The page's copy of what the server knows, kept fresh by asking.

import { get, request, url } from "./api.js";

const STATE_MS = 1000,
  BUSY_MS = 300,
  GALLERY_MS = 4000;

export const store = { state: null, gallery: null, view: null };
const watchers = [],
  troubles = new Map();

/** Call `render` whenever what `select` picks from the store has changed. */
export function watch(select, render) {
  watchers.push({ select, render, seen: Symbol() });
}

export function notify() {
  if (!store.state || !store.gallery) return;
  for (const watcher of watchers) {
    const picked = watcher.select(store),
      text = JSON.stringify(picked);
    if (text !== watcher.seen) {
      watcher.seen = text;
      watcher.render(picked);
    }
  }
}

export const isBusy = (job) => job?.state === "running" || job?.state === "cancelling";
export const shelf = (name) => store.gallery.shelves[name] ?? [];
export const isStale = () =>
  Boolean(store.state.model?.run) && store.state.model.run.gallery !== store.gallery.fingerprint;

/** Runs one call at a time, so that an old answer never replaces a newer one. */
function inTurn(load) {
  let latest = Promise.resolve();
  async function attempt() {
    const trouble = await load().then(
      () => null,
      (error) => error.message,
    );
    troubles.set(load, trouble);
    document.getElementById("trouble").textContent = [...troubles.values()].find(Boolean) ?? "";
    notify();
  }
  return () => (latest = latest.then(attempt).catch(reportError));
}

export const refreshState = inTurn(async () => (store.state = await get("state")));

export const refreshGallery = inTurn(async () => {
  const response = await request(url("gallery"), { headers: { "If-None-Match": store.gallery?.tag ?? "" } });
  if (response.status === 304) return;
  const listing = await response.json();
  const photos = listing.photos.map(([name, shelf, label, version, video]) => ({
    name,
    shelf,
    label: label ?? "",
    version,
    video,
    flag: Object.hasOwn(listing.flags, name) ? listing.flags[name] : null,
  }));
  const shelves = Object.groupBy(photos, (photo) => photo.shelf);
  const labels = [...new Set([...(shelves.gallery ?? []).map((photo) => photo.label), ...listing.empty])].filter(
    Boolean,
  );
  labels.sort(new Intl.Collator(undefined, { numeric: true }).compare);
  const byName = new Map(photos.map((photo) => [photo.name, photo]));
  store.gallery = { ...listing, tag: response.headers.get("ETag"), shelves, labels, byName };
});

export function keepFresh() {
  const repeat = async (refresh, pause) => {
    if (!document.hidden || !store.state || !store.gallery) await refresh();
    setTimeout(() => repeat(refresh, pause), pause());
  };
  repeat(refreshState, () => (Object.values(store.state?.jobs ?? {}).some(isBusy) ? BUSY_MS : STATE_MS));
  repeat(refreshGallery, () => GALLERY_MS);
  addEventListener("focus", refreshGallery);
  watch(({ state }) => [state.model?.id, state.jobs.fleet?.state], refreshGallery);
}
