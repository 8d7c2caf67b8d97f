// Draws a unified diff, inline or split.

import { t } from "../texts.js";
import { codeLine, highlight } from "./code.js";
import { fill, h } from "./dom.js";

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)/;
const KINDS = { "+": "added", "-": "removed" };
const ROWS_AT_ONCE = 2_000;

/** The files of a diff: `{path, rows}`, where a row is `{kind, text, old, now}`. */
export function parseDiff(diff) {
  const files = [];
  const begin = (path) => files.push({ path, rows: [] });
  const add = (row) => (files.length || begin(""), files.at(-1).rows.push(row));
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
      const path = line.slice(4).split("\t")[0].replace(/^[ab]\//, "");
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
  return h("span.diff-stats", h("span.code-added", `+${count("added")}`), h("span.code-removed", `−${count("removed")}`));
}

/** `path` chooses the colours when the diff names no file. After `limit` rows a button shows more. */
export function diffView(diff, { split = false, path = "", limit = ROWS_AT_ONCE } = {}) {
  const files = parseDiff(diff);
  const view = h(".diff", { class: split && "split" });
  const rows = files.flatMap((file) => {
    for (const row of file.rows) row.path = file.path || path;
    const title = files.length > 1 && file.path ? [[{ kind: "file", text: file.path }]] : [];
    return title.concat(split ? pairs(file.rows) : file.rows.map((row) => [row]));
  });
  const widest = rows.reduce((most, [row]) => Math.max(most, row?.old || 0, row?.now || 0), 10);
  view.style.setProperty("--digits", String(widest).length);
  const show = (from, count) => {
    const part = rows.slice(from, rows.length - from - count < 4 ? undefined : from + count);
    const cells = new Map();
    for (const row of part) view.append(h(".diff-row", row.map((side, at) => draw(side, split ? ["old", "now"][at] : "", cells))));
    colour(cells);
    const left = rows.length - from - part.length;
    const onclick = ({ currentTarget }) => (currentTarget.remove(), show(from + part.length, ROWS_AT_ONCE));
    if (left) view.append(h("button.show-more", { type: "button", onclick }, t("Show {count} more lines", { count: left })));
  };
  show(0, limit);
  return view;
}

/** Sets each run of removed lines beside the added ones that follow it. */
function pairs(rows) {
  const paired = [];
  let waiting = 0;
  for (const row of rows) {
    if (row.kind === "removed") paired.push([row, null]), waiting++;
    else if (row.kind === "added" && waiting) paired[paired.length - waiting--][1] = row;
    else if (row.kind === "added") paired.push([null, row]);
    else paired.push(row.kind === "same" ? [row, row] : [row]), (waiting = 0);
  }
  return paired;
}

function draw(row, side, cells) {
  if (!row) return h(".diff-line.absent");
  if (row.kind === "gap" || row.kind === "file") return h(".diff-note", { class: row.kind }, row.text);
  const code = h("code", row.text);
  cells.set(row, [...(cells.get(row) ?? []), code]);
  const number = side ? row[side] : row.now || row.old;
  return h(".diff-line", { class: row.kind }, h("span.diff-number", { "data-number": number ?? "" }), code);
}

function colour(cells) {
  const byPath = new Map();
  for (const row of cells.keys()) (byPath.get(row.path) ?? byPath.set(row.path, []).get(row.path)).push(row);
  for (const [path, rows] of byPath) {
    const paint = (lines) => rows.forEach((row, at) => cells.get(row).forEach((code) => fill(code, codeLine(lines[at]))));
    // Without colours the diff is still whole, so a failure needs no word.
    if (path) highlight(rows.map((row) => row.text).join("\n"), `./${path}`).then(paint, () => {});
  }
}
