// Short messages in a corner.

import { h } from "../dom.js";
import { capital } from "../format.js";
import { icon } from "./icons.js";

const SHOWN_MS = 7000,
  MOST = 3;

/** `action` is a button's text and what it does. A failure stays until it is closed, and so does `tone: "busy"`. */
export function toast(text, { tone = "good", action } = {}) {
  const corner = document.getElementById("toasts"),
    close = () => element.remove();
  const element = h(
    `div.toast.${tone}`,
    tone === "busy" ? h("span.spinner") : icon(tone === "good" ? "check" : "alert"),
    h("p.grow", /^\S*[./]/.test(text) ? text : capital(text)), // a file's name keeps its case
    action && h("button.button", { onclick: () => (close(), action[1]()) }, action[0]),
    h("button.button.square.quiet", { "aria-label": "Dismiss", onclick: close }, icon("close")),
  );
  if (tone === "good") {
    corner.querySelector(".good")?.remove();
    setTimeout(close, SHOWN_MS);
  }
  corner.append(element);
  if (corner.children.length > MOST) corner.firstChild.remove();
  return element;
}
