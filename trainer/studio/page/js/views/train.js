// Training: the choices, the progress, and the report.

import { get, url } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../parts/icons.js";
import { jobPanel, startJob } from "../parts/job.js";
import { button, card, empty, form, heading, link, notice } from "../parts/pieces.js";
import { isBusy, isStale, shelf, store, watch } from "../store.js";
import { comparison, findings, some } from "./train-report.js";
import { tradeoff } from "./train-tradeoff.js";

const PRESETS = {
  fast: ["Fast", "For the smallest boards, or several cameras."],
  balanced: ["Balanced", "Right for most uses."],
  accurate: ["Accurate", "For things that look alike. A larger network takes a second look. Downloads 372 MB."],
  classic: ["Classic", "Needs no download, and is less accurate."],
};

const choice = (input, title, about, kind = "") =>
  h(`label.choice.${kind}`, input, h("strong", title), h("span.soft.small", about));

export function trainView() {
  let rate, latest;
  const presets = Object.entries(PRESETS).map(([value, words]) =>
    choice(h("input", { type: "radio", name: "preset", value, checked: value === "balanced" }), ...words, "boxed"),
  );
  const closed = h("input", { type: "checkbox" }),
    things = h("input", { type: "checkbox" }),
    drop = h("input", { type: "checkbox" }),
    losses = h("div.stack.tight"),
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
    choice(things, "The labels are things", "Never takes photos of one fixed view for its states, such as open and shut."),
    losses,
    start,
    h("p.soft.small", "A preset's first training downloads its network. Later ones encode only the new photos."),
  );
  const progress = jobPanel("training"),
    advice = h("div"),
    report = h("div.stack"),
    notes = h("div"),
    actions = h("div.row");

  async function train(false_match_rate) {
    await startJob("train", {
      preset: choices.elements.preset.value,
      closed_set: closed.checked,
      kind: things.checked ? "things" : "auto",
      drop_enrolled: drop.checked,
      false_match_rate,
    });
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

  /** What the latest model's report and the gallery as it is now say together. */
  function warn() {
    const { unusable } = store.state,
      present = new Set(shelf("gallery").map((photo) => photo.label));
    const lost = latest?.labels.filter((label) => !present.has(label)) ?? [];
    fill(notes, latest && findings(latest.report, Object.values(store.gallery.flags)));
    fill(
      losses,
      unusable && notice("bad", `${unusable}. Training replaces it.`),
      latest &&
        !latest.run &&
        notice(
          "warn",
          "This model was made or changed by a command. Training here goes by the folders and the choices above, and keeps none of that command's options.",
        ),
      lost.length > 0 &&
        notice("warn", `The next model will not know these, of which the gallery has no photos: ${some(lost)}.`),
      latest?.unfiled.length > 0 &&
        choice(
          drop,
          "Drop enrolled photos",
          `Train even if the gallery lacks the photos that a command enrolled: ${some(latest.unfiled)}.`,
        ),
    );
  }

  async function showReport(model) {
    const told = model && (await get("reports"));
    if (told?.latest?.id !== store.state.model?.id) return; // it has changed again, which calls this again
    latest = told?.latest;
    drop.checked = false; // consent is for one model only
    warn();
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
    const { previous, meanings } = told;
    rate = latest.report.false_match_rate ?? undefined;
    closed.checked = latest.report.closed_set;
    things.checked = latest.run?.choices.kind === "things";
    choices.elements.preset.value = latest.run?.choices.preset ?? "balanced";
    fill(report, comparison(latest, previous, meanings), tradeoff(latest.report, meanings, latest.run && train), notes);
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
  watch(({ state, gallery }) => [state.unusable, gallery.tag], warn);
  return [
    heading("Train", "Learn the gallery, and see what to expect", actions),
    h("div.scroll", h("div.columns", h("div.stack", choices), h("div.stack", progress, advice, report))),
  ];
}
