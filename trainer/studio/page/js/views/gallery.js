// The gallery: each label as a grid of photos, beside the strangers and the trash.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { askLabel } from "../parts/dialogs.js";
import { edit, undo } from "../parts/edits.js";
import { onDroppedFiles } from "../parts/files.js";
import { Grid } from "../parts/grid.js";
import { button, empty, heading, link, notice } from "../parts/pieces.js";
import { upload } from "../parts/upload.js";
import { isStale, refreshGallery, shelf, store, watch } from "../store.js";
import { buildCell, labelAt, sectionOf } from "./gallery-cells.js";
import { Selection } from "./gallery-selection.js";

const TABS = {
  gallery: { title: "Photos", photos: () => shelf("gallery") },
  flagged: { title: "To check", photos: () => shelf("gallery").filter((photo) => photo.flag) },
  strangers: { title: "Strangers", photos: () => shelf("strangers") },
  trash: { title: "Trash", photos: () => shelf("trash") },
};

const ABOUT_STRANGERS =
  "If a device names something that it should not, add photos of it here. Training learns to refuse it.";

export function galleryView() {
  let tab = "gallery";
  const about = h("span"),
    actions = h("div.row"),
    tabs = h("div.tabs"),
    blank = h("div"),
    pane = h("div.scroll", blank);
  const filter = h("input", {
    type: "search",
    placeholder: "Filter labels and names",
    "aria-label": "Filter",
    oninput: render,
  });
  const toolbar = h("div.toolbar.row.wrap", tabs, filter);
  const grid = new Grid(pane, (cell) => buildCell(cell, selection)),
    selection = new Selection(grid);

  function sections() {
    const wanted = filter.value.trim().normalize().toLowerCase(),
      fits = (text) => text.normalize().toLowerCase().includes(wanted);
    const photos = TABS[tab].photos().filter((photo) => fits(photo.name));
    if (tab === "strangers") return [sectionOf(null, photos, { open: true })];
    const byLabel = Map.groupBy(photos, (photo) => photo.label);
    const open = tab === "gallery",
      labels = open ? [...store.gallery.labels, ""] : [...byLabel.keys()];
    return labels
      .filter((label) => byLabel.has(label) || (open && label && fits(label)))
      .map((label) => sectionOf(label, byLabel.get(label) ?? [], { open }));
  }

  function render() {
    const shown = sections(),
      { labels, undo: latest, byName } = store.gallery,
      photos = shelf("gallery").length;
    const untrained = photos > 0 && (!store.state.model || isStale());
    toolbar.hidden = !byName.size && !labels.length;
    about.textContent = toolbar.hidden
      ? "The things that falcn learns"
      : `${count(photos, "photo")} ${labels.length ? `of ${count(labels.length, "thing")}` : "without labels"}`;
    fill(
      actions,
      latest &&
        button("Undo", () => undo(latest.step), {
          symbol: "undo",
          kind: "quiet.shrinks",
          title: `Undo: ${latest.words}`,
        }),
      !toolbar.hidden && button("Add a thing", addThing, { symbol: "plus", kind: "shrinks" }),
      untrained && link(store.state.model ? "Train again" : "Next: train", "train", "primary"),
    );
    fill(
      tabs,
      Object.entries(TABS).map(([id, { title, photos }]) =>
        h(
          "button",
          { "aria-pressed": id === tab, onclick: () => openTab(id) },
          title,
          h("span.soft", photos().length.toLocaleString("en")),
        ),
      ),
    );
    fill(blank, shown.length ? tab === "strangers" && notice("accent", ABOUT_STRANGERS) : nothing());
    grid.show(shown);
    selection.among(
      shown.flatMap(({ cells }) => cells.filter((cell) => cell.photo).map((cell) => cell.photo.name)),
      tab,
    );
  }

  function openTab(id) {
    tab = id;
    pane.scrollTop = 0;
    render();
  }

  function nothing() {
    if (filter.value.trim()) return empty("search", "Nothing matches", "No label or file name here has those letters.");
    if (tab === "flagged")
      return empty(
        "check",
        "Nothing to check",
        "Copies are flagged at once. Near copies and likely mislabels are flagged by training.",
      );
    if (tab === "trash")
      return empty("trash", "The trash is empty", "Photos that you remove wait here. The studio never deletes one.");
    return empty(
      "gallery",
      "What should it recognise?",
      "Name a thing, and add five or more photos of it from different sides. Or drop folders here: each folder's name becomes a label.",
      button("Add a thing", addThing, { symbol: "plus", kind: "primary" }),
      button("Try sample photos", () => edit("photos/samples")),
    );
  }

  async function addThing() {
    const typed = await askLabel("Add a thing", "Add", {
      about: "Devices will report it under this name.",
      suggest: false,
    });
    if (!typed) return;
    const { label } = await post("labels", { label: typed });
    filter.value = "";
    await refreshGallery();
    openTab("gallery");
    grid.focus(`add:${label}`);
  }

  onDroppedFiles("gallery", async (found, target) => {
    let label = tab === "strangers" ? null : labelAt(target);
    if (label === undefined && found.some(({ folder }) => !folder)) {
      label = await askLabel("What do these photos show?", "Add");
      if (!label) return;
    }
    if (!found.length) throw new Error("That folder holds no pictures.");
    // A lone folder that holds only folders is a gallery, and no part of their labels.
    const top = `${found[0].folder.split("/")[0]}/`,
      skipped = found.every(({ folder }) => folder.startsWith(top)) ? top.length : 0;
    await upload(
      found.map(({ file, folder }) => ({ file, label: label === null ? null : folder.slice(skipped) || label })),
    );
  });
  watch(({ gallery, state }) => [gallery.tag, state.model], render);
  return [heading("Gallery", about, actions), toolbar, pane, selection.bar];
}
