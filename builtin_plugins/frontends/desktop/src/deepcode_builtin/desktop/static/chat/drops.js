// Files that are dragged onto the chat. One of the project's opens in the panel; the rest are attached.

import { api, attempt, baseName } from "../kit.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";

/** A browser gives the name but not the path, so only a name that the project has once will do. */
async function pathInProject(file) {
  const { candidates } = await api.get(`sessions/${shell.session.id}/complete`, { text: `@${file.name}` });
  const paths = candidates
    .map(({ text }) => text.trim().replace(/^@"?|"$/g, ""))
    .filter((path) => baseName(path) === file.name);
  return paths.length === 1 ? paths[0] : null;
}

export function acceptDrops(area, composer) {
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  // Or a miss would make the browser leave the app for the file.
  for (const name of ["dragover", "drop"]) addEventListener(name, (event) => hasFiles(event) && event.preventDefault());
  area.addEventListener("dragover", (event) => {
    if (hasFiles(event))
      area.dataset.drop = composer.contains(event.target) ? t("Drop to attach") : t("Drop to open or attach");
  });
  area.addEventListener("dragleave", () => delete area.dataset.drop);
  area.addEventListener("drop", async (event) => {
    delete area.dataset.drop;
    const opens = !composer.contains(event.target) && shell.can("openFile");
    for (const file of [...event.dataTransfer.files]) {
      const path = opens && !file.type.startsWith("image/") && (await attempt(() => pathInProject(file)));
      await (path ? shell.run("openFile", path, {}) : shell.run("attach", [file]));
    }
  });
}
