// Modal dialogs, and asking for a label.

import { fill, h } from "../dom.js";
import { store, watch } from "../store.js";
import { button, field, form } from "./pieces.js";

const suggestions = document.body.appendChild(h("datalist", { id: "labels" }));
watch(
  () => store.gallery.labels,
  (labels) =>
    fill(
      suggestions,
      labels.map((value) => h("option", { value })),
    ),
);

export function openDialog(title, content, kind = "") {
  const dialog = document.body.appendChild(h(`dialog.${kind}`, { "aria-label": title }, content));
  dialog.addEventListener("close", () => dialog.remove());
  dialog.showModal();
  return dialog;
}

export const labelInput = (attributes) =>
  h("input", {
    list: "labels",
    required: true,
    pattern: ".*\\S.*",
    autocomplete: "off",
    maxlength: 200,
    ...attributes,
  });

/** Resolves to the label, or to null if the user backs out. */
export function askLabel(title, verb, { value = "", about, suggest = true } = {}) {
  return new Promise((resolve) => {
    const input = labelInput({ value, placeholder: "oat milk", list: suggest && "labels" });
    const content = form(
      "stack",
      () => (resolve(input.value.trim()), dialog.close()),
      h("h2.clip", title),
      about && h("p.soft", about),
      field("Label", input),
      h(
        "div.row.end",
        button("Cancel", () => dialog.close()),
        button(verb, null, { kind: "primary", type: "submit" }),
      ),
    );
    const dialog = openDialog(title, content);
    dialog.addEventListener("close", () => resolve(null));
    input.select();
  });
}
