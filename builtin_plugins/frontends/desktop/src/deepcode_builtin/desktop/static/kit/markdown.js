// Draws Markdown, whole or as it streams, from the trees that the server makes of it.

import { t } from "../texts.js";
import { api } from "./api.js";
import { codeLine } from "./code.js";
import { iconButton } from "./controls.js";
import { copy } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

const PAUSE = 40;
const FILE =
  /^((?:[\p{L}\d_.@~-]*\/)+[\p{L}\d_.@-]+\.\w{1,8}|[\p{L}\d_-]+\.(?:py|[jt]sx?|json|md|toml|ya?ml|go|rs|java|cpp|css|html|sh|txt|vue))(?::(\d+)(?:[-:]\d+)?)?$/u;
const drawing = new Set();
let batch;

/** Texts that are asked for at the same moment share one request. */
function parse(text) {
  if (!batch) {
    const texts = [];
    const send = () => {
      batch = null;
      return api.post("desktop/markdown", { texts });
    };
    batch = { texts, answer: Promise.resolve().then(send) };
  }
  const at = batch.texts.push(text) - 1;
  return batch.answer.then(({ documents }) => documents[at]);
}

/** Resolves when all the Markdown that was asked for is drawn. */
export const drawn = () => Promise.all(drawing);

/** An element that shows `text`. For a text that grows, call its `write(text)` and then `finish(text)`. */
export function markdown(text = "") {
  const element = h(".markdown");
  let [wanted, whole, busy] = ["", false, false];
  let [kept, offset] = [0, 0];

  async function draw() {
    const [source, final] = [wanted, whole];
    // The last pass takes the whole text, because a link's definition may come after its use.
    if (final) [kept, offset] = [0, 0];
    try {
      const tail = source.slice(offset);
      const { blocks, settled, line } = await parse(tail);
      while (element.childNodes.length > kept) element.lastChild.remove();
      for (const block of blocks) element.append(build(block));
      kept += settled;
      offset += tail.split("\n", line).reduce((sum, row) => sum + row.length + 1, 0);
    } catch {
      fill(element, h("p.plain", source));
      [kept, offset] = [0, 0];
    }
    if (!final) await new Promise((done) => setTimeout(done, PAUSE));
    if (source !== wanted || final !== whole) await draw();
  }

  function update(next, final) {
    [wanted, whole] = [next.replace(/\r\n?/g, "\n"), final];
    if (busy) return;
    busy = true;
    const work = draw().finally(() => {
      busy = false;
      drawing.delete(work);
    });
    if (final) drawing.add(work);
  }

  if (text) update(text, true);
  return Object.assign(element, { write: (next) => update(next, false), finish: (next) => update(next, true) });
}

export function codeBlock(language, lines) {
  const source = () => lines.map((line) => line.map(([, text]) => text).join("")).join("\n");
  const code = h(
    "code",
    lines.map((line, at) => [at > 0 && "\n", codeLine(line)]),
  );
  const head = h(
    "header",
    h("span", language),
    iconButton("copy", t("Copy"), () => copy(source())),
  );
  return h(".code-block", head, h("pre", { tabindex: 0 }, code));
}

/** A name that opens its file. The shell hears the event. */
export function fileLink(path, options, ...children) {
  const onclick = (event) => {
    event.preventDefault();
    event.currentTarget.dispatchEvent(new CustomEvent("openfile", { bubbles: true, detail: { path, ...options } }));
  };
  return h("a.file-link", { href: "#", title: path, onclick }, children);
}

function build(node, linked = false) {
  if (typeof node === "string") return node;
  const [tag, attributes, ...rest] = node;
  const children = rest.map((child) => build(child, linked || tag === "a" || tag === "file"));
  if (attributes.class === "picture") children.unshift(icon("image"));
  switch (tag) {
    case "fence":
      return codeBlock(attributes.language, attributes.lines);
    case "task":
      return h("input", { type: "checkbox", disabled: true, checked: attributes.done });
    case "table":
      return h(".table", h("table", children));
    case "a":
      return h("a", { ...attributes, title: attributes.href, target: "_blank", rel: "noopener noreferrer" }, children);
    case "file": {
      const [, path, line] = /^(.*?)(?:(?::|#L)(\d+)[-:L\d]*|#.*)?$/s.exec(attributes.path);
      return path && !/^[a-z]+:/i.test(path)
        ? fileLink(path, { line: Number(line) || undefined }, children)
        : h("span", children);
    }
    case "code": {
      const file = !linked && rest[0].length < 300 && FILE.exec(rest[0]);
      return file
        ? fileLink(file[1], { line: Number(file[2]) || undefined }, h("code", children))
        : h("code", children);
    }
    default:
      return h(tag, attributes, children);
  }
}
