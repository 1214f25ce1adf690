// The map of the model's clusters.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { heading, iconButton, needsModel, notice } from "../parts/pieces.js";
import { openViewer } from "../parts/viewer.js";
import { store, watch } from "../store.js";
import { Camera } from "./map-camera.js";
import { ALL_PHOTOS_FROM, captionOf, Painter } from "./map-painter.js";

const upended = (island) => ({
  ...island,
  x: island.y,
  y: island.x,
  photos: island.photos.map(([name, x, y]) => [name, y, x]),
});

export function mapView() {
  let islands = [],
    mapped;
  const about = h("span", "The gallery as the model groups it"),
    blank = h("div.scroll"),
    pointed = h("p.pointed.clip");
  const canvas = h("canvas", {
    tabindex: 0,
    role: "img",
    "aria-label": "The clusters. Arrow keys move, plus and minus zoom, Enter opens the middle one.",
  });
  const camera = new Camera(canvas, () => painter.request(), open),
    painter = new Painter(canvas, camera);
  const frame = h(
    "div.map",
    { hidden: true },
    canvas,
    pointed,
    h(
      "div.zoom.row",
      iconButton("minus", "Zoom out", () => camera.zoom(1 / 1.5), { kind: "" }),
      iconButton("plus", "Zoom in", () => camera.zoom(1.5), { kind: "" }),
      iconButton("expand", "Show all", () => camera.fit(islands), { kind: "" }),
    ),
  );

  function at({ x, y }) {
    const island = islands.find((island) => Math.hypot(island.x - x, island.y - y) < island.radius);
    if (camera.scale < ALL_PHOTOS_FROM) return { island, place: -1 };
    const place = island?.photos.findIndex(
      ([, across, down]) => Math.max(Math.abs(across - x), Math.abs(down - y)) <= 0.5,
    );
    return { island, place };
  }

  function open(point) {
    const { island, place } = at(point);
    if (island)
      openViewer(
        island.photos.map(([name]) => name),
        Math.max(place, 0),
      );
  }

  canvas.addEventListener("pointermove", (event) => {
    const { island, place } = at(camera.pointAt(event));
    fill(
      pointed,
      island && [
        island.photos[place]?.[0] ?? captionOf(island.labels, 60),
        h("span.soft", ` Cluster ${island.cluster}, ${count(island.photos.length, "photo")}`),
      ],
    );
  });
  canvas.addEventListener("pointerleave", () => fill(pointed));

  watch(
    ({ view, state }) => view === "map" && [state.model?.id],
    async (shown) => {
      const model = store.state.model?.id;
      if (!shown || (model && model === mapped)) return;
      [frame.hidden, blank.hidden, mapped] = [true, false, null];
      if (!model)
        return fill(blank, needsModel("map", "Training sorts the photos into clusters, and this map shows them."));
      fill(blank, h("div.empty", h("span.spinner"), h("p", "Laying out the map…")));
      const laid = await get("map").catch((error) => void fill(blank, notice("bad", `No map: ${error.message}`)));
      if (!laid || model !== store.state.model?.id) return;
      [frame.hidden, blank.hidden, mapped, islands] = [false, true, model, laid];
      if (canvas.clientHeight > canvas.clientWidth) islands = islands.map(upended);
      const photos = islands.reduce((sum, island) => sum + island.photos.length, 0);
      about.textContent = `${count(photos, "photo")} in ${count(islands.length, "cluster")}. Clusters that look alike lie near each other.`;
      painter.show(islands, model);
      camera.fit(islands);
    },
  );
  return [heading("Map", about), blank, frame];
}
