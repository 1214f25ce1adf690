// What another false-match rate would cost, from the trials of the last training.

import { fill, h } from "../dom.js";
import { capital, exactPercent, percent } from "../format.js";
import { button, card, figures } from "../parts/pieces.js";

/** Without `train`, the model comes from a command, whose other options the studio does not know. */
export function tradeoff({ tradeoffs, false_match_rate }, meanings, train) {
  if (!tradeoffs.length) return null;
  const present = tradeoffs.findIndex(({ rate }) => rate === false_match_rate),
    outcome = h("div.stack");
  const slider = h("input", {
    type: "range",
    min: 0,
    max: tradeoffs.length - 1,
    value: present,
    "aria-label": "False-match rate",
    oninput: show,
  });

  function show() {
    const { rate, clean, noisy } = tradeoffs[slider.value],
      words = exactPercent(rate);
    const both = (key) => [
      capital(meanings[key]),
      [percent(clean[key]), h("div.soft.small", `${percent(noisy[key])} if noisy`)],
    ];
    slider.ariaValueText = words;
    fill(
      outcome,
      figures(["named", "misnamed", ...(clean.fooled == null ? [] : ["fooled"])].map(both), "large"),
      h(
        "div.row",
        rate === false_match_rate
          ? button(`This model uses ${words}`, null, { disabled: true })
          : train
            ? button(`Train again with ${words}`, () => train(rate), { kind: "primary" })
            : h("p.soft", "To apply it, give falcn train ", h("code", `--false-match-rate ${words}`)),
      ),
    );
  }

  show();
  return card(
    "False-match rate",
    h(
      "p.soft",
      "The share of strangers that may get a label. A lower rate refuses more of them, and more of your own things too.",
    ),
    h(
      "div",
      slider,
      h(
        "div.ticks",
        { "aria-hidden": true },
        tradeoffs.map(({ rate }) => h("span", exactPercent(rate))),
      ),
    ),
    outcome,
  );
}
