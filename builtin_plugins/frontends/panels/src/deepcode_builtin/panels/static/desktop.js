// Adds the file panel, the terminal and the settings to the desktop app.

import { stylesheet } from "../desktop/kit.js";
import { Dock } from "./dock.js";
import { startFiles } from "./file/tabs.js";
import { startTerminals } from "./terminal/tabs.js";

const PRELOAD_MILLISECONDS = 3_000;

export default async function extend(shell) {
  await Promise.all(["dock", "settings"].map((name) => stylesheet(new URL(`css/${name}.css`, import.meta.url))));
  shell.addPage("settings", (element, section) => {
    const life = new AbortController();
    import("./settings/page.js").then(({ settingsPage }) => life.signal.aborted || settingsPage(shell, element, section, life.signal));
    return () => life.abort();
  });
  setTimeout(() => import("./settings/page.js").catch(() => {}), PRELOAD_MILLISECONDS);
  shell.addAction({ name: "connectors", run: async () => (await import("./settings/mcp.js")).connectors(shell) });
  const dock = new Dock(shell);
  startFiles(shell, dock);
  startTerminals(shell, dock);
}
