// Draws each kind of `Display`.

import { diffView, h, highlight, icon, markdown } from "../kit.js";
import { codeBlock } from "../kit/markdown.js";
import { t } from "../texts.js";

const [DIFF_ROWS, LINE_WIDTH, STEP] = [40, 200, 200_000];
const IN_COLUMNS = /^\$ |\S {2}|\t/m;
const BOXES = { completed: "checkCircle", in_progress: "play", blocked: "warning" };

/** Plain text. Past `lines`, a button shows more. */
export function longText(text, lines) {
  const head = text
    .slice(0, lines * LINE_WIDTH)
    .split("\n", lines)
    .join("\n");
  const element = h(".plain", head);
  const offer = (from) => {
    const onclick = () => {
      more.replaceWith(text.slice(from, from + STEP));
      offer(from + STEP);
    };
    const more = h("button.link.rest", { onclick }, t("Show more"));
    if (text.slice(from).trim()) element.append(more);
  };
  offer(head.length);
  return element;
}

export function checklist(rows) {
  const item = ([status, ...words]) =>
    h("li", { "data-status": status }, icon(BOXES[status] ?? "circle"), h("span", words.join(" ")));
  return h("ul.checklist", rows.map(item));
}

function table([head = [], ...rows]) {
  const line = (tag) => (cells) =>
    h(
      "tr",
      cells.map((cell) => h(tag, cell)),
    );
  return h(".table", h("table", head.some(Boolean) && h("thead", line("th")(head)), h("tbody", rows.map(line("td")))));
}

function bars(rows) {
  const line = ([label, share, note]) => {
    const percent = Math.min(Math.max(Number(share) || 0, 0), 1) * 100;
    return [
      h("span", label),
      h("span.gauge.blue", h("span", { style: { width: `${percent}%` } })),
      h("span.soft", `${Math.round(percent)}%`),
      h("span.faint", note),
    ];
  };
  return h(".bars", rows.map(line));
}

function code(text, language) {
  const plain = codeBlock(language, [[["", text]]]);
  highlight(text, language).then(
    (lines) => plain.replaceWith(codeBlock(language, lines)),
    () => {},
  );
  return plain;
}

/** `titled` is false where the card around it already says what it is. A `whole` diff is not cut short. */
export function display({ kind, text = "", title = "", rows = [] }, { titled = true, whole = false } = {}) {
  const drawers = {
    markdown: () => markdown(text),
    code: () => code(text.replace(/\n+$/, ""), title),
    diff: () => diffView(text, { path: title, limit: whole ? undefined : DIFF_ROWS }),
  };
  const lists = { table, checklist, bars };
  const body = drawers[kind]?.() ?? [rows.length > 0 && lists[kind]?.(rows), text && longText(text.trimEnd(), 200)];
  return h(
    ".display",
    { "data-kind": kind, class: kind === "text" && IN_COLUMNS.test(text) && "mono" },
    titled && title && kind !== "code" && h("h3", title),
    body,
  );
}
