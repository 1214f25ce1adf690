// Events as they arrive.

import { fill, h } from "../dom.js";
import { moment, score } from "../format.js";
import { card } from "../parts/pieces.js";
import { thumb } from "../parts/thumb.js";
import { watch } from "../store.js";

const VERBS = { new: "appeared", update: "changed", end: "left" };

export function eventsCard() {
  const list = h("ol", { "aria-label": "Events" });
  let rows = new Map(); // kept, so that thumbnails do not blink with each event
  watch(
    ({ state }) => state.fleet.events,
    (events) => {
      rows = new Map(events.map((event) => [JSON.stringify(event), rows.get(JSON.stringify(event)) ?? row(event)]));
      fill(list, rows.size ? [...rows.values()] : h("li.soft", "None yet. Show a camera one of your things."));
    },
  );
  return card("Live events", list);
}

function row({ type, label, score: value, objects, neighbors, device, camera, zone, time }) {
  const known = label != null || objects.length > 0,
    place = [device, camera !== "camera" && camera, zone].filter(Boolean).join(" / ");
  return h(
    "li.event",
    known && neighbors.length ? thumb(neighbors[0].image) : h("div.thumb.broken", known ? "" : "?"),
    h(
      "div",
      h("p.clip", h("strong", label ?? (known ? "A match" : "Unknown")), h("span.soft", ` ${VERBS[type]}`)),
      h("p.soft.small.clip", place),
    ),
    h("div", h("p", score(value)), h("p.soft.small", moment(time, "medium"))),
  );
}
