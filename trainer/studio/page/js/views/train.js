// Training: the choices, the progress, and the report.

import { get, url } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../parts/icons.js";
import { jobPanel, startJob } from "../parts/job.js";
import { button, card, empty, form, heading, link, notice } from "../parts/pieces.js";
import { isBusy, isStale, shelf, store, watch } from "../store.js";
import { comparison, findings } from "./train-report.js";
import { tradeoff } from "./train-tradeoff.js";

const PRESETS = {
  fast: ["Fast", "For the smallest boards, or several cameras."],
  balanced: ["Balanced", "Right for most uses."],
  accurate: ["Accurate", "For things that look alike. Several times slower."],
  classic: ["Classic", "Needs no download, and is less accurate."],
};

const choice = (input, title, about, kind = "") =>
  h(`label.choice.${kind}`, input, h("strong", title), h("span.soft.small", about));

export function trainView() {
  let rate;
  const presets = Object.entries(PRESETS).map(([value, words]) =>
    choice(h("input", { type: "radio", name: "preset", value, checked: value === "balanced" }), ...words, "boxed"),
  );
  const closed = h("input", { type: "checkbox" }),
    start = button("Train", null, { symbol: "train", kind: "primary", type: "submit" });
  const choices = form(
    "card.stack",
    () => train(rate),
    h("h2", "Preset"),
    h("fieldset.stack.tight", { "aria-label": "Preset" }, presets),
    choice(
      closed,
      "Only these things can appear",
      "Names look-alike labels more often, and refuses only unrelated things.",
    ),
    start,
    h("p.soft.small", "A preset's first training downloads its network. Later ones encode only the new photos."),
  );
  const progress = jobPanel("training"),
    advice = h("div"),
    report = h("div.stack"),
    actions = h("div.row");

  async function train(false_match_rate) {
    await startJob("train", { preset: choices.elements.preset.value, closed_set: closed.checked, false_match_rate });
    progress.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  function advise() {
    const photos = shelf("gallery").length,
      busy = isBusy(store.state.jobs.training),
      { model, fleet } = store.state;
    start.disabled = busy || !photos;
    if (!photos)
      return fill(advice, notice("accent", "The gallery has no photos to learn from.", link("Add photos", "gallery")));
    if (busy || !model) return fill(advice);
    if (isStale()) return fill(advice, notice("warn", "The gallery has changed since this model was trained."));
    const deployed = fleet.devices.some(({ status }) => status?.model === model.id);
    fill(
      advice,
      !deployed &&
        notice("good", "The model is ready.", link("Try it", "search"), link("Put it on a device", "devices")),
    );
  }

  async function showReport(model) {
    fill(
      actions,
      model &&
        h("a.button.shrinks", { href: url("model"), download: "" }, icon("down"), h("span", "Download the model")),
    );
    if (!model)
      return fill(
        report,
        card(
          "",
          empty(
            "train",
            "No model yet",
            "Train one to see how well it will name new photos, and which of yours need a look.",
          ),
        ),
      );
    const { latest, previous, meanings } = await get("reports");
    rate = latest.report.false_match_rate ?? undefined;
    closed.checked = latest.report.closed_set;
    choices.elements.preset.value = latest.run?.choices.preset ?? "balanced";
    fill(
      report,
      comparison(latest, previous, meanings),
      tradeoff(latest.report, meanings, train),
      findings(latest.report),
    );
  }

  watch(
    ({ state }) => [
      state.model,
      isStale(),
      shelf("gallery").length,
      state.jobs.training?.state,
      state.fleet.devices.map((d) => d.status?.model),
    ],
    advise,
  );
  watch(({ state }) => state.model, showReport);
  return [
    heading("Train", "Learn the gallery, and see what to expect", actions),
    h("div.scroll", h("div.columns", h("div.stack", choices), h("div.stack", progress, advice, report))),
  ];
}
