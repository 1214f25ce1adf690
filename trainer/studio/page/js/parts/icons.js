// Line icons on a grid of 24.

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const FRAME = "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z";

const PATHS = {
  gallery: `${FRAME}M4 17l5-5 7 8M14 16l2-2 4 4${circle(15, 9, 1)}`,
  train: "M13 3 5 14h6l-1 7 9-11h-7z",
  search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5 20 20`,
  map: circle(8, 8, 4) + circle(17.5, 10, 2.5) + circle(13, 18, 3),
  devices:
    "M8 6h8a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H8a2 2 0 0 1-2-2V8a2 2 0 0 1 2-2zM10 3v3m4-3v3m-4 12v3m4-3v3M3 10h3m-3 4h3m12-4h3m-3 4h3",
  inbox: `${FRAME}M4 13h4.5l1.5 3h4l1.5-3H20`,
  folder: "M3 7a2 2 0 0 1 2-2h4l2 3h8a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  theme: `${circle(12, 12, 8)}M12 4v16M12 9l4-4M12 14l7-6M12 19l8-7`,
  camera: `M3 9a2 2 0 0 1 2-2h2l2-3h6l2 3h2a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z${circle(12, 13, 3.5)}`,
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  check: "m5 13 4.5 4.5L19 7",
  close: "M6 6l12 12M18 6 6 18",
  undo: "M9 5 4 10l5 5M4 10h11a4.5 4.5 0 0 1 0 9h-3",
  pencil: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  stranger: `${circle(12, 12, 8)}M6.5 6.5l11 11`,
  up: "M12 16V4M7 9l5-5 5 5M5 20h14",
  down: "M12 4v12M7 11l5 5 5-5M5 20h14",
  left: "m14 6-6 6 6 6",
  right: "m10 6 6 6-6 6",
  expand: "M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  alert: "M12 4 21 20H3zM12 10v4m0 3v.01",
  info: `${circle(12, 12, 8.5)}M12 11v5m0-8v.01`,
};

export function icon(name, kind = "") {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", PATHS[name]);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon ${kind}`);
  svg.ariaHidden = true;
  svg.append(path);
  return svg;
}
