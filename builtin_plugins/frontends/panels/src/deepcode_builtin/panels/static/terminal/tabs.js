// Opens terminals in the dock, and finds those that are still running after a reload.

import { api, attempt } from "../../desktop/kit.js";
import { folderOf } from "../dock.js";
import { t } from "../texts.js";
import { TerminalTab } from "./tab.js";

const SHOWN = "panels.terminal.1";

export function startTerminals(shell, dock) {
  const terminals = () => dock.tabs.filter((tab) => tab instanceof TerminalTab);

  async function start() {
    const terminal = await api.post("terminals", { folder: folderOf(shell) });
    await dock.select(dock.add(new TerminalTab(shell, dock, terminal)));
  }

  async function toggle() {
    await found;
    const tab = terminals().findLast(({ folder }) => folder === folderOf(shell));
    if (dock.visible && dock.current instanceof TerminalTab) return dock.hide();
    return tab ? dock.select(tab) : start();
  }

  const found = attempt(async () => {
    for (const terminal of (await api.get("terminals")).terminals) {
      const tab = dock.add(new TerminalTab(shell, dock, terminal));
      if (terminal.id === sessionStorage.getItem(SHOWN)) dock.select(tab, false);
      dock.current ??= tab;
    }
  });
  shell.addAction({ name: "newTerminal", run: start });
  shell.addAction({ name: "terminal", label: t("Terminal"), icon: "terminal", keys: "Ctrl+`", run: toggle });
  addEventListener("pagehide", () => sessionStorage.setItem(SHOWN, (dock.visible && dock.current.id) || ""));
}
