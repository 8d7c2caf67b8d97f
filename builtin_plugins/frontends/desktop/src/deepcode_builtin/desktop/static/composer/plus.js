// The composer's + menu.

import { h, iconButton, menu } from "../kit.js";
import { chooseFolder } from "../places.js";
import { pages, shell } from "../shell.js";
import { t } from "../texts.js";

async function addFolder() {
  const folder = await chooseFolder(t("Let this session use a folder"), t("Add"));
  if (folder) await shell.send({ type: "Submit", text: `/add-dir ${folder}` });
}

export function plusMenu() {
  const onchange = () => {
    shell.run("attach", [...chooser.files]);
    chooser.value = "";
  };
  const chooser = h("input", { type: "file", multiple: true, hidden: true, onchange });
  const items = () => [
    { label: t("Add files or photos"), icon: "clip", keys: "Mod+U", run: () => chooser.click() },
    { label: t("Add folder"), icon: "folder", run: addFolder },
    { label: t("Slash commands"), icon: "slash", run: () => shell.run("commands") },
    pages.has("settings") && "-",
    shell.can("connectors") && {
      label: t("Connectors"),
      icon: "plug",
      items: async () => (await shell.run("connectors")) ?? [],
    },
    pages.has("settings") && {
      label: t("Add plugins…"),
      icon: "plugin",
      run: () => shell.openPage("settings", "marketplace"),
    },
  ];
  const element = iconButton("plus", t("Add"), () => menu(element, items()), { "aria-haspopup": "menu" });
  shell.addAction({ name: "chooseFiles", label: t("Add files or photos"), keys: "Mod+U", run: () => chooser.click() });
  return [element, chooser];
}
