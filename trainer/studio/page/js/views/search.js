// Asking the model about a picture, and spoiling the picture to see how the answer holds.

import { post, put } from "../api.js";
import { fill, h } from "../dom.js";
import { percent, score } from "../format.js";
import { chooseFiles, onDroppedFiles } from "../parts/files.js";
import { bar, button, card, empty, heading, needsModel, pill } from "../parts/pieces.js";
import { box } from "../parts/thumb.js";
import { checkSize } from "../parts/upload.js";
import { openWebcam } from "../parts/webcam.js";
import { shelf, store, watch } from "../store.js";
import { Ranking } from "./search-ranking.js";

const SLIDERS = { noise: "Noise", darkness: "Darkness", blur: "Blur" },
  CANDIDATES = 3;

export function searchView() {
  let picture,
    asking = false,
    again = false;
  const spoiling = {},
    question = () => ({ picture, spoiling }),
    ranking = new Ranking(question);
  const actions = h("div.row"),
    blank = h("div"),
    preview = h("img", { alt: "The picture asked about" }),
    boxes = h("div");
  const answer = h("section.card.stack", { "aria-label": "Answer", "aria-live": "polite" });
  const sliders = h("form.stack.tight", Object.entries(SLIDERS).map(slider));
  const result = h(
    "div.columns",
    { hidden: true },
    h("div.stack", card("", h("div.query", h("div.framed", preview, boxes)), sliders), answer),
    ranking.element,
  );

  function slider([name, title]) {
    const output = h("output", "0%"),
      input = h("input", { type: "range", min: 0, max: 1, step: 0.05, value: 0, "aria-label": title });
    input.oninput = () => {
      output.value = percent((spoiling[name] = Number(input.value)));
      ask();
    };
    return h("div.slider", h("span", title), input, output);
  }

  async function choose(file, name) {
    if (file) checkSize(file);
    ({ picture } = await put("search", { name }, file));
    for (const name of Object.keys(SLIDERS)) spoiling[name] = 0;
    sliders.reset();
    ranking.clear();
    await ask();
  }

  /** One question at a time: a slider moves faster than answers come. */
  async function ask() {
    again = asking;
    if (asking) return;
    asking = true;
    const told = await post("search", question()).finally(() => (asking = false));
    preview.src = told.preview;
    fill(
      boxes,
      told.result.objects.map((thing) => box(thing.box, thing.label)),
    );
    fill(answer, verdict(told.result));
    if (result.hidden) ((result.hidden = false), frame());
    await (again ? ask() : ranking.show(told.result.neighbors));
  }

  function frame() {
    const { model } = store.state,
      photos = shelf("gallery");
    const ways = (kind, shrinks) => [
      button(
        "Choose a picture",
        async () => Promise.all((await chooseFiles({ multiple: false })).map((file) => choose(file))),
        { symbol: "gallery", kind },
      ),
      button("Use the camera", () => openWebcam("Search", choose, { single: true }), {
        symbol: "camera",
        kind: shrinks,
      }),
    ];
    const fromGallery = () => choose(null, photos[Math.floor(Math.random() * photos.length)].name);
    if (!model) result.hidden = true;
    fill(actions, !result.hidden && ways("", "shrinks"));
    if (!model) return fill(blank, needsModel("search", "Once it is trained, you can try it here on any picture."));
    fill(
      blank,
      result.hidden &&
        empty(
          "search",
          "What does it make of a picture?",
          "Drop or paste one here. A photo that is not in the gallery is the honest test.",
          ...ways("primary", ""),
          photos.length > 0 && button("One from the gallery", fromGallery, { kind: "quiet" }),
        ),
    );
  }

  onDroppedFiles("search", ([first]) => first && choose(first.file));
  addEventListener(
    "paste",
    ({ clipboardData: { files } }) => store.view === "search" && files.length > 0 && choose(files[0]),
  );
  addEventListener("search-for", ({ detail }) => ((location.hash = "search"), choose(null, detail)));
  watch(({ state, gallery }) => [state.model?.id, gallery.tag], frame);
  watch(
    ({ state }) => state.model?.id,
    (model) => model && picture && (ranking.clear(), ask()),
  );
  return [heading("Search", "Try the model on any picture, clean or spoiled", actions), h("div.scroll", blank, result)];
}

function verdict({ label, score: value, cluster, candidates, objects, details }) {
  const known = objects.length > 0;
  return [
    h(
      "div.row",
      h(known ? "p.verdict.grow" : "p.verdict.unknown.grow", label ?? (known ? "A match" : "Unknown")),
      pill(`Cluster ${cluster}`),
    ),
    h(
      "div.stack.tight",
      candidates
        .slice(0, CANDIDATES)
        .map((candidate) =>
          h(
            "div.candidate",
            h("span.clip", { title: candidate.label }, candidate.label),
            bar(candidate.score, candidate.label === label ? "threshold.good" : "threshold"),
            score(candidate.score),
          ),
        ),
    ),
    h(
      "p.soft.small",
      `Score ${score(value)}. A match needs 0.50.`,
      Object.entries(details).map(([name, text]) => ` ${name}: ${text}.`),
    ),
  ];
}
