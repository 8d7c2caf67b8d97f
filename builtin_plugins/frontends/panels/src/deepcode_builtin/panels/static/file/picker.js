// The fuzzy file chooser. It asks for the completions of `@`, as the composer does.

import { api, baseName, composing, dialog, fill, h, icon } from "../../desktop/kit.js";
import { t } from "../texts.js";

const unspelled = (mention) => mention.slice(1).replace(/^"(.*)"$/s, "$1").replaceAll("\\ ", " ");
const isFile = ({ text }) => !/^@agent-|:\/\//.test(text);

/** Resolves to a path, or to undefined. */
export function pickFile(session) {
  let [paths, at, asking, loading] = [[], 0, 0, null];
  const list = h(".file-picker-list", { role: "listbox", id: "file-picker-list", "aria-label": t("Files") });

  function take(path) {
    if (!path.endsWith("/")) return path && close(path);
    input.value = path;
    input.focus();
    return search();
  }

  function draw(problem) {
    const rows = paths.map((path, place) =>
      h(
        ".menu-item",
        { role: "option", id: `picker-${place}`, "aria-selected": place === at, onclick: () => take(path) },
        icon(path.endsWith("/") ? "folder" : "file"),
        h("span", baseName(path)),
        h("span.grow.clip.faint", path.replace(/[^/]+\/?$/, "")),
      ),
    );
    fill(list, rows.length ? rows : h("p.faint", problem ?? t("No file matches. Enter opens this path.")));
    input.setAttribute("aria-activedescendant", `picker-${at}`);
    rows[at]?.scrollIntoView({ block: "nearest" });
  }

  function search() {
    const mine = ++asking;
    const text = `@${input.value.trim().replaceAll(" ", "\\ ")}`;
    loading = api.get(`sessions/${session}/complete`, { text }).catch((error) => ({ problem: error.message }));
    return loading.then(({ candidates = [], problem }) => {
      if (mine !== asking) return;
      [paths, at] = [candidates.filter(isFile).map((candidate) => unspelled(candidate.text)), 0];
      draw(problem);
    });
  }

  async function onkeydown(event) {
    const by = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (by === undefined || composing(event)) return;
    event.preventDefault();
    await loading;
    if (!by) return take(paths[at] ?? input.value.trim());
    at = (at + by + paths.length) % paths.length || 0;
    draw();
  }

  const roles = { role: "combobox", "aria-expanded": true, "aria-controls": "file-picker-list", "aria-label": t("File name") };
  const input = h("input.input", { ...roles, placeholder: t("Type part of a name, or a path"), spellcheck: false, oninput: search, onkeydown });
  const { element, close, closed } = dialog({ title: t("Open a file"), body: [input, list], wide: true });
  element.classList.add("file-picker");
  search();
  return closed;
}
