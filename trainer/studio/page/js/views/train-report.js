// A model's report beside that of the one before.

import { h } from "../dom.js";
import { capital, count, exactPercent, moment, percent } from "../format.js";
import { card, link, notice } from "../parts/pieces.js";

const HIGHER_IS_BETTER = ["top1", "named"],
  LISTED = 5;

const FACTS = {
  Model: ({ id }) => h("code", id.slice(0, 6)),
  Trained: ({ run }) => (run ? moment(run.time) : "–"),
  Preset: ({ run }) => capital(run?.choices.preset ?? "–"),
  Photos: ({ report }) => report.photos.toLocaleString("en"),
  Labels: ({ report }) => report.labels.toLocaleString("en"),
  "False-match rate": ({ report }) => exactPercent(report.false_match_rate ?? 0),
  Size: ({ bytes }) => `${(bytes / 1e6).toFixed(1)} MB`,
};

export function comparison(latest, previous, meanings) {
  const models = [latest, previous].filter(Boolean),
    measured = models.some(({ report }) => report.clean);

  function figure(model, kind, key) {
    const value = model.report[kind]?.[key],
      before = previous?.report[kind]?.[key];
    if (model !== latest) return h("td.soft", percent(value));
    const change = value == null || before == null ? 0 : Math.round(100 * value) - Math.round(100 * before);
    if (!change) return h("td.latest", percent(value));
    const tone = change > 0 === HIGHER_IS_BETTER.includes(key) ? "good" : "bad";
    return h(
      `td.latest.${tone}`,
      { title: tone === "good" ? "Better than before" : "Worse than before" },
      `${change > 0 ? "↑" : "↓"} ${percent(value)}`,
    );
  }

  const rates = Object.entries(meanings).map(([key, words]) =>
    h(
      "tr",
      h("th", capital(words)),
      models.map((model) => ["clean", "noisy"].map((kind) => figure(model, kind, key))),
    ),
  );
  const facts = Object.entries(FACTS).map(([name, read]) =>
    h(
      "tr.small",
      h("th.soft", name),
      models.map((model) => h(model === latest ? "td" : "td.soft", { colspan: 2 }, read(model))),
    ),
  );
  return card(
    "Expected on new photos",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          h("td"),
          models.map((model) => h("th", { colspan: 2 }, model === latest ? "This model" : "Previous")),
        ),
        measured &&
          h(
            "tr",
            h("td"),
            models.map(() => [h("th", "Clean"), h("th", "Noisy")]),
          ),
      ),
      h("tbody", measured && rates),
      h("tbody.facts", facts),
    ),
  );
}

export function findings(report) {
  const some = (items) =>
    items.slice(0, LISTED).join("; ") + (items.length > LISTED ? `; and ${items.length - LISTED} more` : "");
  const confused = report.confusions.map(
    ({ label, taken_for, share }) => `${label} for ${taken_for} (${percent(share)})`,
  );
  const flagged = [
    [report.suspects, "likely mislabel"],
    [report.duplicates, "duplicate"],
    [report.skipped, "unreadable file"],
  ]
    .filter(([items]) => items.length)
    .map(([items, noun]) => count(items.length, noun));
  const notes = [
    !report.labels &&
      notice("accent", "No photo has a label, so this model is plain image search: it gives the nearest photos."),
    report.labels > 0 &&
      report.clean?.top1 == null &&
      notice("warn", "Accuracy cannot be estimated: no label has two clearly different photos."),
    report.keypoints &&
      notice("accent", `Keypoints also find ${count(report.keypoints.labels, "label")} as flat things in clutter.`),
    flagged.length > 0 &&
      notice("warn", `Flagged under To check: ${flagged.join(", ")}.`, link("Open the gallery", "gallery")),
    report.few_photos.length > 0 && notice("warn", `Too few different photos: ${some(report.few_photos)}.`),
    confused.length > 0 && notice("warn", `It takes ${some(confused)}. Add photos that show the difference.`),
  ].filter(Boolean);
  return notes.length > 0 && card("Worth a look", h("div.stack.tight", notes));
}
