// Sections of square cells in a scrolling pane. Only those near the screen exist, so any number is smooth.

import { h } from "../dom.js";

const HEADING = 56,
  GAP = 8,
  MARGIN = 400;

export class Grid {
  #sections = [];
  #rows = [];
  #drawn = new Map();

  /** `build` makes the element of a heading or a cell. Each has a `key`, and is built again when its `look` changes. */
  constructor(pane, build) {
    Object.assign(this, { pane, build, element: pane.appendChild(h("div.grid")) });
    pane.addEventListener("scroll", () => this.#draw(), { passive: true });
    this.element.addEventListener("keydown", (event) => this.#steer(event));
    new ResizeObserver(() => this.#arrange()).observe(pane);
  }

  /** Each section has a `heading` and `cells`, and perhaps a `filler`: one more cell, for a last row that has room. */
  show(sections) {
    this.#sections = sections;
    this.#arrange();
  }

  forEachDrawn(visit) {
    for (const { element, cell } of this.#drawn.values()) visit(element, cell);
  }

  focus(key) {
    const row = this.#rows.find(({ cells }) => cells.some((cell) => cell.key === key));
    if (!row) return;
    const { scrollTop, clientHeight } = this.pane,
      top = row.top + this.element.offsetTop - this.pane.offsetTop;
    this.pane.scrollTop = Math.min(Math.max(scrollTop, top + row.height + 80 - clientHeight), top - HEADING);
    this.#draw();
    this.#drawn.get(key)?.element.focus({ preventScroll: true });
  }

  #arrange() {
    const width = this.element.clientWidth;
    if (!width) return;
    const columns = Math.max(3, Math.floor((width + GAP) / (126 + GAP))),
      side = (width + GAP) / columns - GAP;
    let top = 0;
    this.#rows = [];
    for (const { heading, cells, filler } of this.#sections) {
      this.#rows.push({ top, width, height: HEADING - 6, cells: [heading], isHeading: true });
      top += HEADING;
      const all = filler && (cells.length % columns || !cells.length) ? [...cells, filler] : cells;
      for (let start = 0; start < all.length; start += columns, top += side + GAP) {
        this.#rows.push({ top, width: side, height: side, cells: all.slice(start, start + columns) });
      }
    }
    this.element.style.height = `${top}px`;
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.pane,
      drawn = new Map();
    const near = this.#rows.filter(
      ({ top, height }) => top + height > scrollTop - MARGIN && top < scrollTop + clientHeight + MARGIN,
    );
    for (const { top, width, height, cells } of near) {
      for (const [column, cell] of cells.entries()) {
        const old = this.#drawn.get(cell.key),
          element = old && old.cell.look === cell.look ? old.element : this.build(cell);
        Object.assign(element.style, {
          top: `${top}px`,
          left: `${column * (width + GAP)}px`,
          width: `${width}px`,
          height: `${height}px`,
        });
        drawn.set(cell.key, { element, cell });
      }
    }
    for (const [key, { element }] of this.#drawn) if (drawn.get(key)?.element !== element) element.remove();
    // Elements that stay are not moved, which would take the focus from them.
    let next = this.element.firstChild;
    for (const { element } of drawn.values()) {
      if (element === next) next = next.nextSibling;
      else this.element.insertBefore(element, next);
    }
    this.#drawn = drawn;
  }

  #steer(event) {
    const [key] = [...this.#drawn].find(([, { element }]) => element === event.target) ?? [];
    const rows = this.#rows.filter((row) => !row.isHeading).map(({ cells }) => cells.map((cell) => cell.key));
    const row = rows.findIndex((keys) => keys.includes(key));
    if (row < 0) return;
    const column = rows[row].indexOf(key),
      below = (keys) => keys?.[column] ?? keys?.at(-1);
    const wanted = {
      ArrowLeft: rows[row][column - 1] ?? rows[row - 1]?.at(-1),
      ArrowRight: rows[row][column + 1] ?? rows[row + 1]?.[0],
      ArrowUp: below(rows[row - 1]),
      ArrowDown: below(rows[row + 1]),
      Home: rows[0][0],
      End: rows.at(-1).at(-1),
    }[event.key];
    if (wanted) {
      event.preventDefault();
      this.focus(wanted);
    }
  }
}
