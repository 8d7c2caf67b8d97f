// Opens files in the dock, keeps them current, and brings them back after a reload.

import { debounce } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { pickFile } from "./picker.js";
import { FileTab } from "./tab.js";

const KEPT = "panels.files.1";

export function startFiles(shell, dock) {
  const files = () => dock.tabs.filter((tab) => tab instanceof FileTab);
  const shown = () => (dock.visible && dock.current instanceof FileTab ? dock.current : null);

  function open(name, { view, line } = {}) {
    const path = name.startsWith("/") || name.startsWith("~") ? name : `${shell.session.cwd}/${name.replace(/^\.\//, "")}`;
    const tab = files().find((each) => [each.path, each.asked].includes(path)) ?? dock.add(new FileTab(shell, dock, path));
    tab.turnTo(view ?? (line ? "source" : tab.view), { line });
    if (location.hash.startsWith("#/settings")) shell.closePage();
    return dock.select(tab);
  }

  function toggle() {
    if (dock.visible) return dock.hide();
    return dock.current ? dock.select(dock.current) : pick();
  }

  async function pick() {
    const path = shell.session && (await pickFile(shell.session.id));
    if (path) await open(path, { view: "source" });
  }

  shell.addAction({ name: "openFile", run: open });
  shell.addAction({ name: "pickFile", label: t("Open a file…"), keys: "Mod+O", run: pick });
  shell.addAction({ name: "filePanel", label: t("File panel"), icon: "code", run: toggle });
  shell.addAction({ name: "saveFile", label: t("Save the file"), keys: "Mod+S", when: shown, run: () => shown().source.save() });
  // The inspector has the same keys, and keeps them unless the user is at work in a diff.
  const inDiff = () => shown()?.view === "diff" && dock.element.contains(document.activeElement);
  shell.addAction({ name: "splitDiff", label: t("Split or inline diff"), keys: "Mod+\\", when: inDiff, run: () => shown().toggleSplit() });

  const refresh = debounce(120, () => shown()?.show());
  shell.on("event", ({ type }) => ["CallFinished", "TurnEnded", "Rebased"].includes(type) && refresh());
  shell.on("session", () => {
    for (const tab of files()) tab.turnTo(tab.view);
    refresh();
  });
  shell.on("state", () => shell.session.status === "idle" && refresh());
  addEventListener("focus", refresh);

  const { tabs = [], current } = JSON.parse(sessionStorage.getItem(KEPT)) ?? {};
  for (const { path, view, draft } of tabs) {
    const tab = dock.add(new FileTab(shell, dock, path, draft));
    tab.turnTo(view);
    if (path === current) dock.select(tab, false);
  }
  dock.current ??= dock.tabs[0] ?? null;
  addEventListener("beforeunload", (event) => files().some((tab) => tab.dirty) && event.preventDefault());
  addEventListener("pagehide", () => {
    const kept = files().map((tab) => ({ path: tab.path, view: tab.view, draft: tab.source.draft }));
    sessionStorage.setItem(KEPT, JSON.stringify({ tabs: kept, current: shown()?.path }));
  });
}
