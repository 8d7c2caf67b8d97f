// Shortens paths for the reader, and lets them choose a folder.

import { api, dialog, fill, h, icon, iconButton } from "./kit.js";
import { shell } from "./shell.js";
import { t } from "./texts.js";

const under = (path, folder) => folder && path.startsWith(`${folder}/`);

export function homePath(path) {
  const home = shell.app.user_home;
  return path === home || under(path, home) ? `~${path.slice(home.length)}` : path;
}

/** Where `uploads.py` keeps an attached file means nothing to the user. */
export const withoutUploadFolders = (text) => text.replace(/(^|@"?)\/[^@"\n]{1,1000}?\/attached\/[0-9a-f]{6}\//g, "$1");

export function shortPath(path) {
  const folder = shell.session?.cwd;
  return under(path, folder) ? path.slice(folder.length + 1) : homePath(path);
}

/** Resolves to a path, or to nothing. A browser's own dialog would not tell us the path. */
export async function chooseFolder(title, label) {
  if (shell.app.native) return (await api.post("folders/choose")).path;
  const input = h("input.input.mono", { "aria-label": t("Folder"), spellcheck: false, required: true });
  const list = h(".folder-list");
  let parent;
  async function enter(path) {
    try {
      const found = await api.get("folders", { path });
      const inside = list.contains(document.activeElement);
      [input.value, parent] = [found.path, found.parent];
      const row = (name) =>
        h("button.menu-item", { type: "button", onclick: () => enter(`${found.path}/${name}`) }, icon("folder"), name);
      fill(list, found.folders.length ? found.folders.map(row) : h("p.faint", t("No folders inside")));
      if (inside) (list.querySelector("button") ?? input).focus();
    } catch (error) {
      fill(list, h("p.problem", error.message));
    }
  }
  await enter(shell.session?.folder ?? shell.app.folder);
  const up = iconButton("arrowUp", t("Parent folder"), () => parent && enter(parent));
  const run = async () => (await api.get("folders", { path: input.value })).path;
  return dialog({ title, body: [h(".row", up, input), list], actions: [{ label: t("Cancel") }, { label, run }] })
    .closed;
}
