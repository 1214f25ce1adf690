// What the gallery's grid is made of: a label's heading, its photos, and the tiles that add more.

import { h } from "../dom.js";
import { askLabel } from "../parts/dialogs.js";
import { edit, movePhotos } from "../parts/edits.js";
import { chooseFiles } from "../parts/files.js";
import { icon } from "../parts/icons.js";
import { iconButton, pill } from "../parts/pieces.js";
import { flagWords, thumb } from "../parts/thumb.js";
import { upload } from "../parts/upload.js";
import { openWebcam } from "../parts/webcam.js";

const DRAGGED = "application/x-falcn-photos",
  FEW_PHOTOS = 3;
const labelOf = new WeakMap();

/** The label that a drop on this element means: null for the strangers, and undefined for none in particular. */
export const labelAt = (target) => labelOf.get(target.closest(".grid > *"));

/** An `open` section takes new photos. */
export function sectionOf(label, photos, { open }) {
  const cells = photos.map((photo) => ({
    key: `photo:${photo.name}`,
    look: JSON.stringify([photo.version, photo.flag, open]),
    photo,
    label,
    open,
  }));
  const few = open && Boolean(label) && photos.length < FEW_PHOTOS && !photos.some((photo) => photo.video);
  const heading = {
    key: `heading:${JSON.stringify(label)}`,
    look: `${photos.length} ${open}`,
    label,
    open,
    few,
    size: photos.length,
  };
  return { heading, cells, filler: open && { key: `add:${label}`, look: label, label, open, adds: true } };
}

export function buildCell(cell, selection) {
  const element = cell.photo ? photoTile(cell.photo, selection) : cell.adds ? addTile(cell.label) : headingRow(cell);
  if (cell.open) acceptDrops(element, cell.label);
  return element;
}

function photoTile({ name, flag, video }, selection) {
  const badge = flag ? h("span.badge.flag.clip", flagWords(flag)[0]) : video && h("span.badge", "Video");
  return thumb(
    name,
    {
      "aria-label": flag ? `${name}. ${flagWords(flag)[1]}` : name,
      "aria-pressed": selection.has(name),
      draggable: "true",
      onclick: (event) => selection.toggle(name, event.shiftKey),
      ondblclick: () => selection.view(name),
      onkeydown: (event) => {
        if (event.key === "Enter") (event.preventDefault(), selection.view(name));
      },
      ondragstart: (event) =>
        event.dataTransfer.setData(DRAGGED, JSON.stringify(selection.has(name) ? selection.names : [name])),
    },
    icon("check", "tick"),
    badge,
  );
}

const titleOf = (label) => (label === null ? "Things that must stay unknown" : label || "No label");
const addChosen = async (label) => upload((await chooseFiles({ multiple: true })).map((file) => ({ file, label })));

const addTile = (label) =>
  h(
    "button.thumb.add",
    { "aria-label": `Add photos: ${titleOf(label)}`, onclick: () => addChosen(label) },
    icon("plus"),
    "Add photos",
  );

function headingRow({ label, open, few, size }) {
  const title = titleOf(label);
  const shoot = () => openWebcam(title, (file) => upload([{ file, label }]));
  async function rename() {
    const to = await askLabel(`Rename ${label}`, "Rename", {
      value: label,
      about: "With the name of another label, the two are merged.",
    });
    if (to && to !== label) await edit("labels/rename", { label, to });
  }
  return h(
    "div.heading.row",
    h("h2.clip", { title }, title),
    h("span.soft", size.toLocaleString("en")),
    few && pill("Add more", "warn"),
    h("span.grow"),
    open && iconButton("plus", `Choose files: ${title}`, () => addChosen(label)),
    open && iconButton("camera", `Take photos: ${title}`, shoot),
    open && label && iconButton("pencil", `Rename ${label}`, rename),
    open && label && iconButton("trash", `Remove ${label}`, () => edit("labels/remove", { label })),
  );
}

function acceptDrops(element, label) {
  labelOf.set(element, label);
  const aim = (on) => {
    for (const other of element.parentElement?.children ?? [])
      other.classList.toggle("aimed", on && labelOf.get(other) === label);
  };
  element.ondragover = () => aim(true);
  element.ondragleave = () => aim(false);
  element.ondrop = ({ dataTransfer }) => {
    aim(false);
    if (dataTransfer.types.includes(DRAGGED)) movePhotos(JSON.parse(dataTransfer.getData(DRAGGED)), label);
  };
}
