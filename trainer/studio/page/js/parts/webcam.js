// Taking photos with this computer's camera.

import { h } from "../dom.js";
import { count } from "../format.js";
import { openDialog } from "./dialogs.js";
import { button } from "./pieces.js";

const CAUSES = {
  NotAllowedError: "The browser may not use the camera. Allow it in the address bar, and try again.",
  NotFoundError: "This computer has no camera.",
  NotReadableError: "Another program is using the camera, perhaps an agent.",
};

/** Gives each photo to `keep` as a file. With `single`, it closes after the first. */
export async function openWebcam(title, keep, { single = false } = {}) {
  const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1280 } } }).catch((error) => {
    throw new Error(CAUSES[error.name] ?? `The camera does not start (${error.message}).`);
  });
  const video = Object.assign(h("video.stage"), { srcObject: stream, autoplay: true, muted: true, playsInline: true });
  const hint = h(
    "p.grow.soft",
    { role: "status" },
    single ? "" : "Turn it a little between photos, and let it fill the picture.",
  );
  const shutter = button("Take a photo", shoot, { symbol: "camera", kind: "primary", disabled: true });
  const done = button(single ? "Cancel" : "Done", () => dialog.close());
  const dialog = openDialog(
    title,
    h("div.stack", h("h2.clip", title), video, h("div.row.wrap", hint, done, shutter)),
    "wide",
  );
  dialog.addEventListener("close", () => stream.getTracks().forEach((track) => track.stop()));
  video.onplaying = () => ((shutter.disabled = false), shutter.focus());
  let taken = 0;

  async function shoot() {
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    video.animate({ opacity: [0.3, 1] }, 250);
    const name = `webcam ${new Date().toISOString().slice(0, 19).replace("T", " ").replaceAll(":", "-")}.jpg`;
    const file = new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 })], name);
    if (single) dialog.close();
    await keep(file);
    hint.textContent = `${count(++taken, "photo")} taken`;
  }
}
