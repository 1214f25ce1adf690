// The gallery's selected photos, and the bar of what can be done with them.

import { fill, h, isTyping } from "../dom.js";
import { count } from "../format.js";
import { askLabel } from "../parts/dialogs.js";
import { edit, movePhotos, removePhotos } from "../parts/edits.js";
import { button, iconButton } from "../parts/pieces.js";
import { openViewer } from "../parts/viewer.js";
import { store } from "../store.js";

export class Selection {
  bar = h("div.selection.row", { role: "toolbar", "aria-label": "Selected photos" });
  #chosen = new Set();
  #shown = [];
  #anchor;
  #tab;

  constructor(grid) {
    this.grid = grid;
    addEventListener("keydown", (event) => store.view === "gallery" && !isTyping(event) && this.#onKey(event));
  }

  get names() {
    return [...this.#chosen];
  }

  has(name) {
    return this.#chosen.has(name);
  }

  /** Nothing stays selected that is not among the photos shown. */
  among(shown, tab) {
    [this.#shown, this.#tab] = [shown, tab];
    this.#set(shown.filter((name) => this.has(name)));
  }

  /** With `range`, all from the photo clicked before. */
  toggle(name, range) {
    const [from, to] = [this.#shown.indexOf(this.#anchor), this.#shown.indexOf(name)].sort((a, b) => a - b);
    this.#anchor = name;
    if (range && from >= 0) this.#set([...this.names, ...this.#shown.slice(from, to + 1)]);
    else this.#set(this.has(name) ? this.names.filter((other) => other !== name) : [...this.names, name]);
  }

  view(name) {
    openViewer(this.#shown, this.#shown.indexOf(name));
  }

  async #move() {
    const { names } = this,
      label = await askLabel(`Move ${count(names.length, "photo")}`, "Move", {
        about: "To a label that exists, or a new one.",
      });
    if (label) await movePhotos(names, label);
  }

  #set(names) {
    this.#chosen = new Set(names);
    this.grid.forEachDrawn((element, { photo }) => photo && (element.ariaPressed = this.has(photo.name)));
    const action = (text, symbol, act) => button(text, act, { symbol, kind: "quiet.shrinks", title: text });
    const trashed = this.#tab === "trash";
    fill(
      this.bar,
      names.length > 0 && [
        h("strong", `${this.#chosen.size.toLocaleString("en")} selected`),
        action("View", "expand", () => openViewer(this.names)),
        action("Move to…", "folder", () => this.#move()),
        !trashed && this.#tab !== "strangers" && action("Stranger", "stranger", () => movePhotos(this.names, null)),
        trashed
          ? action("Restore", "undo", () => edit("photos/restore", { names: this.names }))
          : action("Remove", "trash", () => removePhotos(this.names)),
        iconButton("close", "Select none", () => this.#set([])),
      ],
    );
  }

  #onKey(event) {
    const command = event.ctrlKey || event.metaKey;
    if (command && event.key === "a") this.#set(this.#shown);
    else if (command || !this.#chosen.size) return;
    else if (event.key === "Escape") this.#set([]);
    else if (event.key === "m") this.#move();
    else if (["Delete", "Backspace"].includes(event.key) && this.#tab !== "trash" && !event.repeat)
      removePhotos(this.names);
    else return;
    event.preventDefault();
  }
}
