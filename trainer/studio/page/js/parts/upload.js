// Sending files into the gallery, as one step that can be undone.

import { put } from "../api.js";
import { count } from "../format.js";
import { refreshGallery, store } from "../store.js";
import { offerUndo } from "./edits.js";
import { toast } from "./toast.js";

export function checkSize(file) {
  const { limit } = store.gallery;
  if (file.size > limit) throw new Error(`${file.name}: larger than the limit of ${limit >> 20} MiB`);
}

/** Each of `uploads` is a file and its label, which is null for a stranger. One bad file does not stop the others. */
export async function upload(uploads) {
  if (!uploads.length) return;
  const progress = toast("", { tone: "busy" }),
    failures = [];
  let told = { moves: 0 };
  for (const [number, { file, label }] of uploads.entries()) {
    progress.querySelector("p").textContent = `Adding ${number + 1} of ${uploads.length}…`;
    try {
      checkSize(file);
      told = await put("photos", { name: file.name, label, step: told.step }, file);
    } catch (error) {
      failures.push(error.message);
    }
  }
  progress.remove();
  await refreshGallery();
  const known = uploads.length - failures.length - told.moves;
  if (told.words) offerUndo({ ...told, words: told.words + (known ? `. Already there: ${known}` : "") });
  const others = failures.length > 1 ? ` (and ${count(failures.length - 1, "other file")})` : "";
  if (failures.length) toast(`Not added: ${failures[0]}${others}`, { tone: "bad" });
}
