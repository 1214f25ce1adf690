// The nearest photos, and how they change as the user marks them relevant or not.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { count, fileName, score } from "../format.js";
import { button, iconButton } from "../parts/pieces.js";
import { box, thumb } from "../parts/thumb.js";
import { toast } from "../parts/toast.js";
import { openViewer } from "../parts/viewer.js";
import { refreshGallery } from "../store.js";

export class Ranking {
  #head = h("div.row.wrap");
  #list = h("ol.thumbs.hits", { "aria-label": "Nearest photos" });
  #marks = new Map();
  #neighbors = [];
  #thumbs = new Map();
  #turn = 0;
  element = h("section.card.stack", this.#head, this.#list);

  /** `question` gives the picture and how it is spoiled. */
  constructor(question) {
    this.question = question;
  }

  /** What is shown or on its way belongs to another picture or model, and must not be marked. */
  clear() {
    this.#turn++;
    fill(this.#list);
    this.#marks.clear();
    this.#thumbs.clear();
  }

  async show(neighbors = this.#neighbors) {
    const turn = ++this.#turn,
      judged = this.#marks.size;
    this.#neighbors = neighbors;
    if (judged) this.#title([h("span.spinner"), " Ranking by your marks…"]);
    const hits = judged
      ? await post("search/rank", this.#verdicts()).catch((error) => {
          this.#title("The ranking has failed.");
          throw error;
        })
      : neighbors.map((near) => ({ ...near, score: near.similarity }));
    if (turn !== this.#turn) return;
    this.#title(
      judged
        ? `Ranked by ${count(judged, "mark")}. A box is the region that counted.`
        : "Mark some as relevant or not, and the ranking follows.",
    );
    fill(
      this.#list,
      hits.map((hit, place) =>
        this.#hit(hit, () =>
          openViewer(
            hits.map(({ image }) => image),
            place,
          ),
        ),
      ),
    );
  }

  #verdicts() {
    const named = (verdict) => [...this.#marks.keys()].filter((name) => this.#marks.get(name) === verdict);
    return { ...this.question(), relevant: named(true), irrelevant: named(false) };
  }

  #title(words) {
    const save = async () => {
      const { moved } = await post("search/save", this.#verdicts());
      if (moved) toast(`Saved, but for ${count(moved, "photo")} moved since training.`, { tone: "bad" });
      else toast("Saved. The next training learns from these marks.");
      await refreshGallery();
    };
    fill(
      this.#head,
      h("div.grow.text", h("h2", "Nearest photos"), h("p.soft.small", words)),
      this.#marks.size > 0 && [
        button("Clear", () => (this.#marks.clear(), this.show()), { kind: "quiet" }),
        button("Save the marks", save),
      ],
    );
  }

  #hit({ image, label, score: value, box: region }, open) {
    const mark = (verdict, symbol, name, tone) =>
      iconButton(
        symbol,
        name,
        () => {
          if (this.#marks.get(image) === verdict) this.#marks.delete(image);
          else this.#marks.set(image, verdict);
          return this.show();
        },
        { kind: tone, "aria-pressed": this.#marks.get(image) === verdict },
      );
    return h(
      "li.hit",
      this.#picture(image, region, open),
      h("div.row.small", h("span.grow.clip", { title: image }, label ?? fileName(image)), h("span.soft", score(value))),
      h("div.row.marks", mark(true, "check", "Relevant", "good"), mark(false, "close", "Not relevant", "bad")),
    );
  }

  /** Thumbnails are kept, so that they do not blink while a slider moves. The region lies in a frame of the photo's shape. */
  #picture(name, region, open) {
    if (!this.#thumbs.has(name)) {
      const element = thumb(name, { onclick: open, "aria-label": name }, h("span.shape")),
        [image, shape] = element.children;
      image.onload = () => shape.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
      this.#thumbs.set(name, element);
    }
    const element = Object.assign(this.#thumbs.get(name), { onclick: open });
    fill(element.lastChild, region && box(region));
    return element;
  }
}
