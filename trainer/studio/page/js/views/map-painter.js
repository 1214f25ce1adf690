// Drawing the map. From afar an island shows one photo, and nearer all of them.

import { url } from "../api.js";
import { pictureUrl } from "../parts/thumb.js";

export const ALL_PHOTOS_FROM = 14;
const SHARP_FROM = 60,
  LOADING_AT_ONCE = 4,
  KEPT_IMAGES = 2000;

/** As many whole labels as fit in so many letters, and the number of the others. */
export function captionOf(labels, letters) {
  const [first, ...others] = labels.map((label) => label.split("/").at(-1));
  let text = first?.length > letters ? `${first.slice(0, letters - 1)}…` : first;
  while (others.length && `${text}, ${others[0]}`.length <= letters) text += `, ${others.shift()}`;
  return others.length ? `${text} +${others.length}` : text;
}

export class Painter {
  #islands = [];
  #images = new Map();
  #loading = 0;
  #requested = false;

  constructor(canvas, camera) {
    Object.assign(this, { canvas, camera, context: canvas.getContext("2d") });
    const request = () => this.request();
    new ResizeObserver(request).observe(canvas);
    new MutationObserver(request).observe(document.documentElement, { attributes: true });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", request);
  }

  show(islands, model) {
    [this.#islands, this.model] = [islands, model];
    this.#images.clear();
  }

  request() {
    if (!this.#requested) requestAnimationFrame(() => this.#paint());
    this.#requested = true;
  }

  #paint() {
    const {
        canvas,
        context,
        camera: { x, y, scale },
      } = this,
      { clientWidth: width, clientHeight: height } = canvas;
    this.#requested = false;
    if (!width) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    const place = (across, down) => [(across - x) * scale + width / 2, (down - y) * scale + height / 2];
    const inView = ([left, top], reach) =>
      left > -reach && left < width + reach && top > -reach && top < height + reach;
    const visible = this.#islands
      .map((island) => ({ island, middle: place(island.x, island.y), radius: island.radius * scale }))
      .filter(({ middle, radius }) => inView(middle, radius + 30));
    for (const { island, middle, radius } of visible) {
      this.#shore(island, middle, radius);
      if (scale < ALL_PHOTOS_FROM) {
        this.#square(this.#middleOf(island.photos[0][0]), middle, 1.3 * radius);
        continue;
      }
      const sheet = this.#image(url(`map/${island.cluster}`, { version: this.model }));
      const columns = Math.ceil(Math.sqrt(island.photos.length)),
        cell = sheet?.width / columns;
      for (const [number, [name, ...spot]] of island.photos.entries()) {
        if (!inView(place(...spot), scale)) continue;
        const small = sheet && [sheet, (number % columns) * cell, Math.floor(number / columns) * cell, cell, cell];
        this.#square((sheet && scale >= SHARP_FROM && this.#middleOf(name)) || small, place(...spot), 0.92 * scale);
      }
    }
    for (const { island, middle, radius } of visible) if (radius > 34) this.#caption(island, middle, radius);
  }

  #shore({ cluster }, middle, radius) {
    const { context } = this,
      hue = (cluster * 137.5 + 270) % 360; // the golden angle keeps any number of hues apart
    context.beginPath();
    context.arc(...middle, radius, 0, 2 * Math.PI);
    [context.fillStyle, context.strokeStyle] = [`oklch(0.7 0.13 ${hue} / 0.15)`, `oklch(0.7 0.13 ${hue} / 0.55)`];
    context.fill();
    context.stroke();
  }

  /** `source` is an image and the square to take from it, or null while it loads. */
  #square(source, [x, y], side) {
    const target = [x - side / 2, y - side / 2, side, side];
    this.context.fillStyle = "#8884";
    if (source) this.context.drawImage(...source, ...target);
    else this.context.fillRect(...target);
  }

  #middleOf(name) {
    const image = this.#image(pictureUrl(name)),
      cut = Math.min(image?.width, image?.height);
    return image && [image, (image.width - cut) / 2, (image.height - cut) / 2, cut, cut];
  }

  #caption({ labels, cluster }, [x, y], radius) {
    const { context } = this,
      { color, backgroundColor, fontFamily } = getComputedStyle(this.canvas.parentElement);
    const text = captionOf(labels, Math.floor(radius / 3.6)) || `Cluster ${cluster}`;
    Object.assign(context, {
      font: `550 12px ${fontFamily}`,
      textAlign: "center",
      textBaseline: "middle",
      fillStyle: backgroundColor,
    });
    const width = context.measureText(text).width + 14;
    context.beginPath();
    context.roundRect(x - width / 2, y + radius - 12, width, 20, 10);
    context.fill();
    context.strokeStyle = "#8885";
    context.stroke();
    context.fillStyle = color;
    context.fillText(text, x, y + radius - 1.5);
  }

  /** The image if it is there. A few load at a time, so that those now in view never wait behind others. */
  #image(address) {
    if (!this.#images.has(address) && this.#loading < LOADING_AT_ONCE) {
      const image = Object.assign(new Image(), { src: address });
      if (this.#images.size >= KEPT_IMAGES) this.#images.delete(this.#images.keys().next().value);
      this.#images.set(address, image);
      this.#loading++;
      image.onload = image.onerror = () => (this.#loading--, this.request());
    }
    const image = this.#images.get(address);
    return image?.complete && image.naturalWidth ? image : null;
  }
}
