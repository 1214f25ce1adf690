// A model's report beside that of the one before.

import { h } from "../dom.js";
import { capital, count, exactPercent, moment, percent } from "../format.js";
import { card, link, notice } from "../parts/pieces.js";

const HIGHER_IS_BETTER = ["top1", "named"],
  LISTED = 5;

const FLAGS = {
  duplicate: "duplicate",
  contradiction: "contradicting photo",
  suspect: "likely mislabel",
  unreadable: "unreadable file",
};

export const some = (items) =>
  items.slice(0, LISTED).join("; ") + (items.length > LISTED ? `; and ${items.length - LISTED} more` : "");

const FACTS = {
  Model: ({ id }) => h("code", id.slice(0, 6)),
  Trained: ({ run }) => (run ? moment(run.time) : "–"),
  Preset: ({ run, encoders }) =>
    run ? capital(run.choices.preset) : h("span", { title: encoders.join(", ") }, "By a command"),
  Photos: ({ report }) => report.photos.toLocaleString("en"),
  Labels: ({ report }) => report.labels.toLocaleString("en"),
  "Saved marks": ({ report }) => report.judgements.toLocaleString("en"),
  "False-match rate": ({ report }) => (report.false_match_rate ? exactPercent(report.false_match_rate) : "–"),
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
    measured ? "Expected on new photos" : "The model",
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

/** `flags` are the gallery's as it is now. */
export function findings(report, flags) {
  const confused = report.confusions.map(
    ({ label, taken_for, share }) => `${label} for ${taken_for} (${percent(share)})`,
  );
  const flagged = Object.entries(Object.groupBy(flags, ({ kind }) => kind)).map(([kind, { length }]) =>
    count(length, FLAGS[kind]),
  );
  const contradicting = report.contradictions.map((group) => group.slice(0, 3).join(" = "));
  const notes = [
    !report.labels &&
      notice("accent", "No photo has a label, so this model is plain image search: it gives the nearest photos."),
    report.labels > 0 &&
      report.clean?.top1 == null &&
      notice("warn", "Accuracy cannot be estimated: no label has two clearly different photos."),
    report.region &&
      notice("accent", "The labels were learnt as states of one fixed view, and only where they differ is looked at."),
    report.stranger_labels.length > 0 &&
      notice("accent", `The photos of ${some(report.stranger_labels)} were learnt as strangers, not as a label.`),
    report.lookalikes?.twins &&
      notice("warn", "These labels pass for each other, so strangers that are as much alike will often be named."),
    report.lookalikes?.twins === false &&
      notice(
        "accent",
        `Expect about ${exactPercent(report.false_match_rate)} of look-alike strangers to be named: ` +
          `from none to ${percent(report.lookalikes.most)} in nine galleries of ten.`,
      ),
    report.keypoints &&
      notice("accent", `Keypoints also find ${count(report.keypoints.labels, "label")} as flat things in clutter.`),
    flagged.length > 0 &&
      notice("warn", `Flagged under To check: ${flagged.join(", ")}.`, link("Open the gallery", "gallery")),
    contradicting.length > 0 && notice("warn", `It learned the same photo under two labels: ${some(contradicting)}.`),
    report.few_photos.length > 0 && notice("warn", `Too few different photos: ${some(report.few_photos)}.`),
    confused.length > 0 && notice("warn", `It takes ${some(confused)}. Add photos that show the difference.`),
  ].filter(Boolean);
  return notes.length > 0 && card("Worth a look", h("div.stack.tight", notes));
}
