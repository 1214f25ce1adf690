// A photo's thumbnail, and a box on a picture.

import { url } from "../api.js";
import { h } from "../dom.js";
import { store } from "../store.js";
import { icon } from "./icons.js";

export const pictureUrl = (name, more) =>
  url("picture", { name, version: store.gallery.byName.get(name)?.version, ...more });

/** It is a button if it has an `onclick`. */
export function thumb(name, attributes = {}, ...overlays) {
  const image = h("img", { loading: "lazy", decoding: "async", alt: "", draggable: "false", src: pictureUrl(name) });
  const element = h(attributes.onclick ? "button.thumb" : "div.thumb", { title: name, ...attributes }, image, overlays);
  image.onerror = () => {
    element.classList.add("broken");
    image.replaceWith(icon("gallery"));
  };
  return element;
}

/** To lie in an element that has the picture's own shape. */
export function box([left, top, right, bottom], text) {
  const sides = { left, top, width: right - left, height: bottom - top };
  const style = Object.fromEntries(Object.entries(sides).map(([side, share]) => [side, `${100 * share}%`]));
  return h("div.box", { style }, text && h("span.clip", text));
}

export function flagWords({ kind, about }) {
  return {
    duplicate: ["Duplicate", `The same picture as ${about}.`],
    contradiction: ["Two labels", `The same picture as ${about}, under another label. Keep it under one.`],
    suspect: [`${about}?`, `It looks like ${about}, so it may have the wrong label.`],
    unreadable: ["Unreadable", `Training leaves it out: ${about}.`],
  }[kind];
}
