// The frame: navigation between the views, and the keys that work in all of them.

import { fill, h, isTyping } from "./dom.js";
import { undo } from "./parts/edits.js";
import { showGuide } from "./parts/guide.js";
import { icon } from "./parts/icons.js";
import { iconButton } from "./parts/pieces.js";
import { toast } from "./parts/toast.js";
import { isBusy, keepFresh, notify, shelf, store, watch } from "./store.js";
import { devicesView } from "./views/devices.js";
import { galleryView } from "./views/gallery.js";
import { inboxView } from "./views/inbox.js";
import { mapView } from "./views/map.js";
import { searchView } from "./views/search.js";
import { trainView } from "./views/train.js";

const working = (kind) => isBusy(store.state.jobs[kind]);
const VIEWS = [
  { id: "gallery", title: "Gallery", build: galleryView, note: () => shelf("gallery").length },
  { id: "train", title: "Train", build: trainView, note: () => working("training") },
  { id: "search", title: "Search", build: searchView, note: () => 0 },
  { id: "map", title: "Map", build: mapView, note: () => 0 },
  {
    id: "devices",
    title: "Devices",
    build: devicesView,
    note: () => working("fleet") || store.state.fleet.devices.length,
  },
  { id: "inbox", title: "Inbox", build: inboxView, note: () => shelf("inbox").length },
];

function addView(view, number) {
  const note = h("span.note", { "aria-hidden": true });
  view.link = h("a", { href: `#${view.id}`, "aria-keyshortcuts": number + 1 }, icon(view.id), view.title, note);
  view.element = h("section.view", { id: `${view.id}-view`, hidden: true }, view.build());
  document.getElementById("nav").append(view.link);
  document.getElementById("views").append(view.element);
  watch(view.note, (value) => fill(note, value === true ? h("span.spinner") : value ? value.toLocaleString("en") : ""));
}

function route() {
  const shown = VIEWS.find((view) => `#${view.id}` === location.hash) ?? VIEWS[0];
  for (const view of VIEWS) {
    view.element.hidden = view !== shown;
    view.link.ariaCurrent = view === shown ? "page" : null;
  }
  document.title = `${shown.title} · falcn studio`;
  if (store.view) shown.element.querySelector("h1").focus();
  store.view = shown.id;
  notify();
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = dark ? "light" : "dark";
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
VIEWS.forEach(addView);
showGuide(document.getElementById("guide"));
watch(
  ({ gallery }) => gallery.folder,
  (folder) =>
    fill(
      document.getElementById("foot"),
      icon("folder"),
      h("span.grow.clip.small", { title: folder }, folder.split(/[\\/]/).at(-1)),
      iconButton("theme", "Switch between dark and light", switchTheme),
    ),
);

addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  if (isTyping(event) || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "z" && !event.repeat && store.gallery?.undo) undo(store.gallery.undo.step);
  } else if (VIEWS[event.key - 1]) location.hash = VIEWS[event.key - 1].id;
});
// Any action that fails says why, so none needs its own handler.
addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message, { tone: "bad" });
  if (event.reason.constructor === Error) event.preventDefault();
});
// A file that misses its target must not replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
route();
keepFresh();
