// Getting files from the user: by a chooser, or by dropping files and folders.

import { h } from "../dom.js";
import { store } from "../store.js";

export function chooseFiles({ multiple }) {
  return new Promise((resolve) => {
    const accept = store.gallery.suffixes.join(",");
    const input = h("input", {
      type: "file",
      multiple,
      accept,
      onchange: () => resolve([...input.files]),
      oncancel: () => resolve([]),
    });
    input.click();
  });
}

/** Calls `handle` with the dropped files, each with the `folder` that it came in, and with the element under them. */
export function onDroppedFiles(view, handle) {
  const isOurs = (event) =>
    store.view === view && event.dataTransfer.types.includes("Files") && !document.querySelector("dialog");
  const light = (on) => document.getElementById(`${view}-view`).classList.toggle("dropping", on);
  addEventListener("dragover", (event) => light(isOurs(event)));
  addEventListener("dragleave", (event) => event.relatedTarget || light(false));
  addEventListener("drop", async (event) => {
    light(false);
    if (!isOurs(event)) return;
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = await Promise.all(
      items.map((item) => {
        const entry = item.webkitGetAsEntry();
        return entry?.isDirectory ? filesIn(entry) : { file: item.getAsFile(), folder: "" };
      }),
    );
    await handle(found.flat(), event.target);
  });
}

async function filesIn(directory) {
  const reader = directory.createReader(),
    found = [],
    folder = directory.fullPath.slice(1);
  // A reader gives a hundred entries at a time.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    for (const entry of batch.filter(({ name }) => !name.startsWith("."))) {
      if (entry.isDirectory) found.push(...(await filesIn(entry)));
      else if (store.gallery.suffixes.some((suffix) => entry.name.toLowerCase().endsWith(suffix))) {
        found.push({ file: await new Promise((...ends) => entry.file(...ends)), folder });
      }
    }
  }
  return found;
}
