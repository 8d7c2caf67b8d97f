// The icons, each one stroked path on a grid of 20, and the cat mark.

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const box = (x, y, w, h, r = 2) =>
  `M${x + r} ${y}h${w - 2 * r}q${r} 0 ${r} ${r}v${h - 2 * r}q0 ${r} ${-r} ${r}h${2 * r - w}q${-r} 0 ${-r} ${-r}v${2 * r - h}q0 ${-r} ${r} ${-r}z`;
const ROUND = ring(10, 10, 7.25);
const WINDOW = box(2.5, 3.5, 15, 13);
const PAGE = "M11.5 2.5H6q-1.5 0-1.5 1.5v12q0 1.5 1.5 1.5h8q1.5 0 1.5-1.5V6.5zM11.5 2.5v4h4";

const PATHS = {
  agent: `${box(3.5, 6.5, 13, 10, 3)}M10 6.5v-3M7.5 11v1M12.5 11v1`,
  arrowDown: "M10 4v12M5 11l5 5 5-5",
  arrowLeft: "M16 10H4M9 5l-5 5 5 5",
  arrowRight: "M4 10h12M11 5l5 5-5 5",
  arrowUp: "M10 16V4M5 9l5-5 5 5",
  bolt: "M11 2.5 4.5 11.5H9.5l-.5 6 6.5-9h-5z",
  book: "M4 15.5v-11q0-2 2-2h10v11H6q-2 0-2 2t2 2h10v-4M7.5 6.5h5",
  branch: `${ring(6, 4.5, 1.75)}${ring(6, 15.5, 1.75)}${ring(14, 6.5, 1.75)}M6 6.25v7.5M14 8.25q0 3.25-4 3.25t-4 2.25`,
  chat: "M5 3.5h10q2 0 2 2v6.5q0 2-2 2H9.5L6 17v-3H5q-2 0-2-2V5.5q0-2 2-2z",
  check: "M4.5 10.5l3.5 3.5 7.5-8",
  checkCircle: `${ROUND}M7 10.25l2 2 4-4.5`,
  chevronDown: "M5.5 8l4.5 4.5L14.5 8",
  chevronLeft: "M12 5.5 7.5 10l4.5 4.5",
  chevronRight: "M8 5.5l4.5 4.5L8 14.5",
  chevronUp: "M5.5 12 10 7.5l4.5 4.5",
  circle: ROUND,
  clip: "M15.5 9.5l-5.25 5.25a3.5 3.5 0 0 1-5-5l5.75-5.75a2.3 2.3 0 0 1 3.3 3.3L8.75 12.85a1.1 1.1 0 0 1-1.6-1.6L12 6.4",
  clock: `${ROUND}M10 6v4l2.75 1.75`,
  close: "M5 5l10 10M15 5 5 15",
  code: "M7 6l-4 4 4 4M13 6l4 4-4 4",
  compose: "M9 3.5H5.5q-2 0-2 2v9q0 2 2 2h9q2 0 2-2V11M8 12l.5-2.75 6.25-6.25 2.25 2.25-6.25 6.25z",
  copy: `${box(7, 7, 10, 10)}M13 4.5Q13 3 11.5 3H5Q3 3 3 5v6.5Q3 13 4.5 13`,
  diff: "M10 3.5v8M6 7.5h8M6 16h8",
  download: "M10 3v9.5M6 9l4 4 4-4M4 16.5h12",
  edit: "M3.5 16.5l.75-3.75L13.5 3.5l3 3-9.25 9.25zM11.5 5.5l3 3",
  error: `${ROUND}M7.5 7.5l5 5M12.5 7.5l-5 5`,
  external: "M8.5 4.5h-3q-2 0-2 2v8q0 2 2 2h8q2 0 2-2v-3M12 3.5h4.5V8M16.5 3.5l-7 7",
  eye: `M2.5 10Q5.5 4.75 10 4.75T17.5 10Q14.5 15.25 10 15.25T2.5 10z${ring(10, 10, 2.25)}`,
  file: PAGE,
  folder: "M2.5 5.5q0-1.5 1.5-1.5h3.5l2 2H16q1.5 0 1.5 1.5v7q0 1.5-1.5 1.5H4q-1.5 0-1.5-1.5z",
  globe: `${ROUND}M2.75 10h14.5M10 2.75q-6 7.25 0 14.5 6-7.25 0-14.5`,
  hash: "M8 3.5l-1.5 13M13.5 3.5l-1.5 13M4 7.5h12.5M3.5 12.5H16",
  history: "M3.25 10a6.75 6.75 0 1 0 2-4.8L3.25 7.2M3.25 3.5v3.7H7M10 6.75V10l2.5 1.5",
  image: `${WINDOW}${ring(7, 8, 1.1)}M4 16l8-6.5 5.5 4`,
  info: `${ROUND}M10 9.25v4.25M10 6.5v.01`,
  inline: `${WINDOW}M2.5 10h15`,
  key: `${ring(6.75, 13.25, 3.25)}M9.1 10.9 16.5 3.5M14 6l2.25 2.25`,
  keyboard: `${box(2, 5, 16, 10)}M5.5 8.25h.01M8.5 8.25h.01M11.5 8.25h.01M14.5 8.25h.01M7 12h6`,
  lock: `${box(4.5, 9, 11, 8)}M7 9V6.5a3 3 0 0 1 6 0V9`,
  mic: `${box(7.5, 2.5, 5, 9.5, 2.5)}M4.5 9.5a5.5 5.5 0 0 0 11 0M10 15v2.5`,
  minus: "M4.5 10h11",
  moon: "M16.5 11.75A6.9 6.9 0 1 1 8.25 3.5a5.9 5.9 0 0 0 8.25 8.25z",
  more: `${ring(4.75, 10, 0.5)}${ring(10, 10, 0.5)}${ring(15.25, 10, 0.5)}`,
  panelLeft: `${WINDOW}M7.5 3.5v13`,
  panelRight: `${WINDOW}M12.5 3.5v13`,
  plan: "M3 5.5l1.5 1.5 2.5-3M3 13.5 4.5 15 7 12M10 5.75h7M10 13.75h7",
  play: "M6.5 4.25v11.5L15.75 10z",
  plug: "M7.5 2.5v4M12.5 2.5v4M5 6.5h10V9a5 5 0 0 1-10 0zM10 14v3.5",
  plugin: `${box(3, 3, 6, 6, 1.5)}${box(3, 11, 6, 6, 1.5)}${box(11, 11, 6, 6, 1.5)}M14 3v6M11 6h6`,
  plus: "M10 4v12M4 10h12",
  question: `${ROUND}M7.9 8a2.1 2.1 0 1 1 3.2 1.8Q10 10.4 10 11.3M10 13.75v.01`,
  refresh: "M16.5 10a6.5 6.5 0 1 1-1.9-4.6l1.9 1.9M16.5 3.5v3.8h-3.8",
  rewind: "M7.5 4 4 7.5 7.5 11M4 7.5h8a4.25 4.25 0 0 1 0 8.5H8",
  search: `${ring(9, 9, 5.5)}M13 13l4 4`,
  settings: `M8.6 2.5h2.8l.45 2.2 1.8 1.05 2.15-.7 1.4 2.4-1.7 1.5v2.1l1.7 1.5-1.4 2.4-2.15-.7-1.8 1.05-.45 2.2H8.6l-.45-2.2-1.8-1.05-2.15.7-1.4-2.4 1.7-1.5v-2.1L2.8 7.45l1.4-2.4 2.15.7 1.8-1.05z${ring(10, 10, 2.25)}`,
  shield: "M10 2.5l6 2.25V10q0 5-6 7.5Q4 15 4 10V4.75z",
  slash: "M12.75 3.5l-5.5 13",
  sliders: `M3 6h7M14 6h3M3 14h3M10 14h7${ring(12, 6, 2)}${ring(8, 14, 2)}`,
  spark: "M10 2.5q1 6.5 7.5 7.5-6.5 1-7.5 7.5Q9 11 2.5 10 9 9 10 2.5z",
  split: `${WINDOW}M10 3.5v13`,
  stop: box(5.5, 5.5, 9, 9, 1.5),
  sun: `${ring(10, 10, 3)}M10 2.5V4M10 16v1.5M2.5 10H4M16 10h1.5M4.7 4.7l1 1M14.3 14.3l1 1M4.7 15.3l1-1M14.3 5.7l1-1`,
  terminal: `${WINDOW}M6 8l2.25 2L6 12M10.5 12.5H14`,
  trash: "M3.5 5.5h13M7.5 5.5V3h5v2.5M5 5.5l.75 11.5h8.5L15 5.5M8.5 9v4.5M11.5 9v4.5",
  warning: "M10 3l7.5 13.25h-15zM10 8.25v3.5M10 14v.01",
};
const CAT =
  "M7.6 7.7q.1-1.3 1.25-.65L13.3 10.3q2.7-.7 5.4 0l4.45-3.25q1.15-.65 1.25.65l.3 6.1q1.1 2.1.8 4.3-.6 3.7-5.5 6.2Q17.7 25.5 16 25.5t-4-1.2q-4.9-2.5-5.5-6.2-.3-2.2.8-4.3z";

function drawing(className, grid, outline) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, path] = [create("svg"), create("path")];
  svg.setAttribute("class", className);
  svg.setAttribute("viewBox", `0 0 ${grid} ${grid}`);
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}

export const icon = (name) => drawing(`icon icon-${name}`, 20, PATHS[name] ?? PATHS.circle);

/** The white cat on its blue tile. It is 1em wide. */
export const mark = () => drawing("mark", 32, CAT);
