// Which part of the map is in view, moved by mouse, fingers and keys.

const LARGEST = 260,
  LARGEST_AT_FIRST = 96,
  STEP = 80,
  SLIP = 5;

export class Camera {
  x = 0;
  y = 0;
  /** Pixels across one photo. */
  scale = 1;
  #smallest = 1;
  #fingers = new Map();
  #travelled = 0;

  constructor(canvas, onMove, onPick) {
    Object.assign(this, { canvas, onMove });
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#fingers.set(event.pointerId, event);
      this.#travelled = 0;
    };
    canvas.onpointermove = (event) => this.#fingers.has(event.pointerId) && this.#drag(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => void this.#fingers.delete(event.pointerId);
    canvas.onclick = (event) => this.#travelled < SLIP && onPick(this.pointAt(event));
    canvas.onwheel = (event) => (event.preventDefault(), this.zoom(Math.exp(-event.deltaY / 400), this.pointAt(event)));
    canvas.onkeydown = (event) => {
      const pan = { ArrowLeft: [STEP, 0], ArrowRight: [-STEP, 0], ArrowUp: [0, STEP], ArrowDown: [0, -STEP] }[
        event.key
      ];
      const zoom = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
      if (pan) this.#pan(...pan);
      else if (zoom) this.zoom(zoom);
      else if (event.key === "Enter") (event.preventDefault(), onPick(this));
    };
  }

  pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return {
      x: this.x + (clientX - left - width / 2) / this.scale,
      y: this.y + (clientY - top - height / 2) / this.scale,
    };
  }

  fit(islands) {
    const [[left, right], [top, bottom]] = ["x", "y"].map((axis) => [
      Math.min(...islands.map((island) => island[axis] - island.radius)),
      Math.max(...islands.map((island) => island[axis] + island.radius)),
    ]);
    const { clientWidth, clientHeight } = this.canvas;
    this.scale = Math.min((clientWidth - 24) / (right - left), (clientHeight - 56) / (bottom - top), LARGEST_AT_FIRST);
    [this.x, this.y, this.#smallest] = [(left + right) / 2, (top + bottom) / 2, this.scale / 2];
    this.onMove();
  }

  /** The point `about` stays where it is on the screen. */
  zoom(factor, about = this) {
    const scale = Math.min(Math.max(this.scale * factor, this.#smallest), LARGEST),
      kept = this.scale / scale;
    [this.x, this.y, this.scale] = [about.x + (this.x - about.x) * kept, about.y + (this.y - about.y) * kept, scale];
    this.onMove();
  }

  #pan(across, down) {
    this.x -= across / this.scale;
    this.y -= down / this.scale;
    this.onMove();
  }

  #drag(event) {
    const before = this.#fingers.get(event.pointerId),
      other = [...this.#fingers.values()].find((finger) => finger !== before);
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    this.#fingers.set(event.pointerId, event);
    this.#travelled += apart(event, before);
    if (other) this.zoom(apart(event, other) / (apart(before, other) || 1), this.pointAt(other));
    else this.#pan(event.clientX - before.clientX, event.clientY - before.clientY);
  }
}
