// The way from an empty folder to a device that recognises, until it has been gone.

import { fill, h } from "../dom.js";
import { shelf, watch } from "../store.js";
import { icon } from "./icons.js";

const STEPS = [
  ["Add photos", "gallery", () => shelf("gallery").length > 0],
  ["Train a model", "train", ({ model }) => Boolean(model)],
  ["Connect a broker", "devices", ({ fleet }) => fleet.joined],
  ["Start a device", "devices", ({ fleet }) => fleet.devices.length > 0],
  [
    "Push the model",
    "devices",
    ({ fleet, model }) => Boolean(model) && fleet.devices.some(({ status }) => status?.model),
  ],
];

export function showGuide(element) {
  watch(
    ({ state }) => STEPS.map(([, , isDone]) => isDone(state)),
    (done) => {
      const next = done.indexOf(false);
      const steps = STEPS.map(([title, view], number) =>
        h(
          "li",
          h(
            "a",
            { href: `#${view}`, "aria-current": number === next ? "step" : null },
            done[number]
              ? h("span.step-mark.good", { role: "img", "aria-label": "done" }, icon("check"))
              : h("span.step-mark", number + 1),
            title,
          ),
        ),
      );
      fill(element, next >= 0 && [h("h2", "Getting started"), h("ol", steps)]);
    },
  );
}
