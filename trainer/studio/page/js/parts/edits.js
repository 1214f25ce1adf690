// Changing the gallery, with an offer to undo each change.

import { post } from "../api.js";
import { refreshGallery } from "../store.js";
import { toast } from "./toast.js";

export function offerUndo({ step, words }) {
  toast(words, { action: step && ["Undo", () => undo(step)] });
}

export async function edit(path, value) {
  offerUndo(await post(path, value).finally(refreshGallery));
}

export const undo = (step) => edit(`undo/${step}`);
/** A label of null makes them strangers. */
export const movePhotos = (names, label) => edit("photos/move", { names, label });
export const removePhotos = (names) => edit("photos/remove", { names });
