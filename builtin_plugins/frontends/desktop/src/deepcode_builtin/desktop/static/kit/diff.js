// Draws a unified diff, inline or split.

import { t } from "../texts.js";
import { codeLine, highlight } from "./code.js";
import { fill, h } from "./dom.js";

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)/;
const KINDS = { "+": "added", "-": "removed" };
const [ROWS_AT_ONCE, MAX_COMPARED] = [2_000, 4_000];

/** The files of a diff: `{path, rows}`, where a row is `{kind, text, old, now}`. */
export function parseDiff(diff) {
  const files = [];
  const begin = (path) => files.push({ path, rows: [] });
  const add = (row) => {
    if (!files.length) begin("");
    files.at(-1).rows.push(row);
  };
  let [old, now, oldEnd, nowEnd, before] = [0, 0, 0, 0, ""];
  for (const line of diff.replace(/\r?\n$/, "").split(/\r?\n/)) {
    const hunk = HUNK.exec(line);
    if (hunk) {
      [old, now] = [Number(hunk[1]), Number(hunk[3])];
      [oldEnd, nowEnd] = [old + Number(hunk[2] ?? 1), now + Number(hunk[4] ?? 1)];
      if (files.at(-1)?.rows.length) add({ kind: "gap", text: hunk[5] || "⋯" });
    } else if ((old < oldEnd || now < nowEnd) && !line.startsWith("\\")) {
      const kind = KINDS[line[0]] ?? "same";
      add({ kind, text: line.slice(1), old: kind === "added" ? "" : old++, now: kind === "removed" ? "" : now++ });
    } else if (/^(---|\+\+\+) /.test(line)) {
      const path = line
        .slice(4)
        .split("\t")[0]
        .replace(/^[ab]\//, "");
      if (line[0] === "+") begin(path === "/dev/null" ? before : path);
      before = path;
    } else if (line && !/^(diff|index) /.test(line)) {
      add(KINDS[line[0]] ? { kind: KINDS[line[0]], text: line.slice(1) } : { kind: "gap", text: line });
    }
  }
  return files;
}

/** "+3 −1", in colours. */
export function diffStats(diff) {
  const rows = parseDiff(diff).flatMap((file) => file.rows);
  const count = (kind) => rows.filter((row) => row.kind === kind).length;
  return h(
    "span.diff-stats",
    h("span.code-added", `+${count("added")}`),
    h("span.code-removed", `−${count("removed")}`),
  );
}

/** `path` chooses the colours when the diff names no file. After `limit` rows a button shows more. */
export function diffView(diff, { split = false, path = "", limit = ROWS_AT_ONCE } = {}) {
  const files = parseDiff(diff);
  const view = h(".diff", { class: split && "split" });
  const rows = files.flatMap((file) => {
    for (const row of file.rows) row.path = file.path || path;
    const paired = pairs(file.rows);
    paired.forEach(markChange);
    const title = files.length > 1 && file.path ? [[{ kind: "file", text: file.path }]] : [];
    return title.concat(split ? paired : file.rows.map((row) => [row]));
  });
  const widest = rows.reduce((most, [row]) => Math.max(most, row?.old || 0, row?.now || 0), 10);
  view.style.setProperty("--digits", String(widest).length);
  // Colours cost a request, and most diffs of a long session are never scrolled to.
  const uncoloured = [];
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    uncoloured.splice(0).forEach(colour);
  });
  const show = (from, count) => {
    const part = rows.slice(from, rows.length - from - count < 4 ? undefined : from + count);
    const cells = new Map();
    for (const row of part)
      view.append(
        h(
          ".diff-row",
          row.map((side, at) => draw(side, split ? ["old", "now"][at] : "", cells)),
        ),
      );
    uncoloured.push(cells);
    // Observing anew reports it again if it is in sight already.
    watcher.unobserve(view);
    watcher.observe(view);
    const left = rows.length - from - part.length;
    const onclick = ({ currentTarget }) => {
      currentTarget.remove();
      show(from + part.length, ROWS_AT_ONCE);
    };
    if (left)
      view.append(h("button.show-more", { type: "button", onclick }, t("Show {count} more lines", { count: left })));
  };
  show(0, limit);
  return view;
}

/** Sets each run of removed lines beside the added ones that follow it. */
function pairs(rows) {
  const paired = [];
  let waiting = 0;
  for (const row of rows) {
    if (row.kind === "removed") {
      paired.push([row, null]);
      waiting++;
    } else if (row.kind === "added" && waiting) paired[paired.length - waiting--][1] = row;
    else if (row.kind === "added") paired.push([null, row]);
    else {
      paired.push(row.kind === "same" ? [row, row] : [row]);
      waiting = 0;
    }
  }
  return paired;
}

/** Gives a line and the one that replaces it `changed`, the range between what they have in common. */
function markChange([old, now]) {
  if (!old || !now || old === now || old.text.length + now.text.length > MAX_COMPARED) return;
  const [before, after] = [old, now].map(({ text }) => text.match(/\w+|./gsu) ?? []);
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [start, end] = [before.slice(0, head).join(""), before.slice(before.length - tail).join("")];
  if ((start + end).trim().length * 3 < Math.max(old.text.trim().length, now.text.trim().length)) return;
  for (const row of [old, now]) row.changed = [start.length, row.text.length - end.length];
}

function content({ changed }, pieces) {
  if (!changed || changed[0] === changed[1]) return codeLine(pieces);
  const part = (from, to = Infinity) => {
    let at = 0;
    return codeLine(
      pieces
        .map(([colour, text]) => {
          const begins = at;
          at += text.length;
          return [colour, text.slice(Math.max(from - begins, 0), Math.max(to - begins, 0))];
        })
        .filter(([, text]) => text),
    );
  };
  return [part(0, changed[0]), h("mark", part(...changed)), part(changed[1])];
}

function draw(row, side, cells) {
  if (!row) return h(".diff-line.absent");
  if (row.kind === "gap" || row.kind === "file") return h(".diff-note", { class: row.kind }, row.text);
  const code = h("code", content(row, [["", row.text]]));
  cells.set(row, [...(cells.get(row) ?? []), code]);
  const number = side ? row[side] : row.now || row.old;
  return h(".diff-line", { class: row.kind }, h("span.diff-number", { "data-number": number ?? "" }), code);
}

function colour(cells) {
  const byPath = new Map();
  for (const row of cells.keys()) {
    if (!byPath.has(row.path)) byPath.set(row.path, []);
    byPath.get(row.path).push(row);
  }
  for (const [path, rows] of byPath) {
    const paint = (lines) =>
      rows.forEach((row, at) => cells.get(row).forEach((code) => fill(code, content(row, lines[at]))));
    // Without colours the diff is still whole, so a failure needs no word.
    if (path) highlight(rows.map((row) => row.text).join("\n"), `./${path}`).then(paint, () => {});
  }
}
