// The small things that every view is made of.

import { h } from "../dom.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";

/** `kind` is classes, such as "primary". */
export const button = (text, onclick, { symbol, kind = "", ...attributes } = {}) =>
  h(`button.button.${kind}`, { type: "button", onclick, ...attributes }, symbol && icon(symbol), h("span.clip", text));

export const iconButton = (symbol, name, onclick, { kind = "quiet", ...attributes } = {}) =>
  h(
    `button.button.square.${kind}`,
    { type: "button", title: name, "aria-label": name, onclick, ...attributes },
    icon(symbol),
  );

export const link = (text, view, kind = "") => h(`a.button.${kind}`, { href: `#${view}` }, text);
export const pill = (text, tone = "") => h(`span.pill.${tone}`, h("span.clip", text));
export const field = (name, input) => h("label.field", h("span", name), input);
export const card = (title, ...content) => h("section.card.stack", title && h("h2", title), content);

export const heading = (title, about, ...actions) =>
  h("header", h("div", h("h1", { tabindex: -1 }, title), h("p.soft.wide-only", about)), actions);

export const notice = (tone, text, ...actions) =>
  h(
    `div.notice.${tone}`,
    icon({ good: "check", accent: "info" }[tone] ?? "alert"),
    h("p", text),
    actions.some(Boolean) && h("div.row", actions),
  );

export const empty = (symbol, title, text, ...actions) =>
  h("div.empty", icon(symbol), h("h2", title), h("p", text), actions.some(Boolean) && h("div.row.wrap", actions));

export const needsModel = (symbol, text) =>
  empty(symbol, "No model yet", text, link("Go to Train", "train", "primary"));

export const bar = (share, kind = "accent") => h(`div.bar.${kind}`, h("span", { style: { width: `${100 * share}%` } }));

/** `pairs` are each figure's name and value. Those without a value are left out. */
export const figures = (pairs, kind = "") =>
  h(
    `dl.figures.${kind}`,
    pairs.filter(([, value]) => value != null).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export const form = (selector, onsubmit, ...content) =>
  h(`form.${selector}`, { onsubmit: (event) => (event.preventDefault(), void onsubmit()) }, content);

export function command(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied"));
  return h("div.command", h("pre", text), iconButton("copy", "Copy", copy));
}
