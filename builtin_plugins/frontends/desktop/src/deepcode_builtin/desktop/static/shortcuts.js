// The shortcuts that belong to no one part of the window, and the sheet that lists them all.

import { dialog, h, keyLabel } from "./kit.js";
import { newSession } from "./sessions.js";
import { actions, pages, shell } from "./shell.js";
import { t } from "./texts.js";

function sheet() {
  const composer = [
    [t("Send, or steer the running turn"), "Enter"],
    [t("Send after the running turn"), "Alt+Enter"],
    [t("New line"), "Shift+Enter"],
    [t("Next permission mode"), "Shift+Tab"],
    [t("Stop"), "Escape"],
    [t("Rewind"), "Escape", "Escape"],
    [t("Edit the last message"), "ArrowUp"],
    [t("Mention a file"), "@"],
    [t("Run a command"), "/"],
    [t("Save to memory"), "#"],
    [t("Run in the shell"), "!"],
  ];
  const rest = actions.filter(({ label, keys }) => label && keys).map(({ label, keys }) => [label, keys]);
  const line = ([label, ...keys]) =>
    h(
      ".row",
      h("span.grow.soft", label),
      keys.map((each) => h("kbd.cap", keyLabel(each))),
    );
  const column = (title, rows) => h("section", h("h3", title), rows.map(line));
  dialog({
    title: t("Keyboard shortcuts"),
    wide: true,
    body: h(".sheet", column(t("Writing"), composer), column(t("Window"), rest.reverse())),
  });
}

export function addShortcuts() {
  // A browser keeps Mod+N to itself.
  const [listed, other] = shell.app.native ? ["Mod+N", "Mod+Shift+O"] : ["Mod+Shift+O", "Mod+N"];
  shell.addAction({ name: "newSession", keys: other, run: () => newSession() });
  shell.addAction({ name: "newSession", label: t("New session"), keys: listed, run: () => newSession() });
  shell.addAction({
    name: "settings",
    label: t("Settings"),
    keys: "Mod+,",
    when: () => pages.has("settings"),
    run: () => shell.openPage("settings"),
  });
  shell.addAction({ name: "shortcuts", label: t("Keyboard shortcuts"), keys: "Mod+/", run: sheet });
}
