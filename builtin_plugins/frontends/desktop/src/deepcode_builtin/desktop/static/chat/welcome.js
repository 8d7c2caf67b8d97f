// What an empty session shows: its project, and some ways to begin.

import { api, baseName, fill, h, icon, mark, menu } from "../kit.js";
import { homePath } from "../places.js";
import { newSession } from "../sessions.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";
import { balanceText } from "../wording.js";

export function welcome() {
  const folder = h("button.folder-choice", {
    "aria-haspopup": "menu",
    title: t("Change the project"),
    onclick: choose,
  });
  const balance = h("p.faint.balance");
  const idea = (name, label, text) => h("button.idea", { onclick: () => shell.run("insert", text) }, icon(name), label);
  const ideas = h(
    ".ideas",
    idea(
      "book",
      t("Explain this project"),
      t("Explain how this project is organised, and where I should start reading."),
    ),
    idea("search", t("Review my changes"), t("Review my uncommitted changes for bugs.")),
    idea("checkCircle", t("Fix failing tests"), t("Run the tests, and fix those that fail.")),
  );

  async function choose() {
    const { recent } = await api.get("app").catch(() => shell.app);
    const now = shell.session.folder;
    const item = (path) => ({
      label: baseName(path),
      description: homePath(path),
      checked: path === now,
      run: () => newSession(path),
    });
    const other = { label: t("Open a project…"), icon: "folder", run: () => shell.run("openFolder") };
    menu(folder, [...[...new Set([now, shell.app.folder, ...recent])].slice(0, 8).map(item), "-", other]);
  }

  shell.on("session", (state) =>
    fill(folder, icon("folder"), h("span.clip", homePath(state.folder)), icon("chevronDown")),
  );
  const stop = shell.on("snapshot", ({ messages, state }) => {
    if (messages.length || !state.model?.startsWith("deepseek:")) return;
    stop();
    // A turn reports a bad key or a missing network better than this line could.
    api.post("key/check").then(
      (answer) => (balance.textContent = balanceText(answer.balance)),
      () => {},
    );
  });
  return h(".welcome", mark(), h("h2", t("What shall we build?")), folder, ideas, balance);
}
