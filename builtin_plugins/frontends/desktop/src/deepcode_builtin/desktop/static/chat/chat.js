// The middle column: the title, the conversation and the composer.

import { composer } from "../composer/composer.js";
import { attempt, baseName, button, empty, fill, h, icon, iconButton, menu, spinner } from "../kit.js";
import { homePath } from "../places.js";
import { sessionMenu, titleOf } from "../session_menu.js";
import { fork, reload } from "../sessions.js";
import { actions, shell } from "../shell.js";
import { t } from "../texts.js";
import { watchAlerts } from "./alerts.js";
import { acceptDrops } from "./drops.js";
import { conversation } from "./conversation.js";

export function chat() {
  const title = h("h1.clip");
  const place = h(".place");
  const more = iconButton(
    "chevronDown",
    t("Session actions"),
    () => shell.session && menu(more, sessionMenu(shell.session)),
  );
  const tools = h(".row.chat-tools");
  const reveal = iconButton("panelLeft", t("Show the sidebar"), () => shell.run("toggleSidebar"), {
    keys: "Mod+B",
    class: "reveal",
  });
  const [offline, trouble] = [
    h(".strip.yellow", { role: "status", hidden: true }),
    h(".strip", { role: "status", hidden: true }),
  ];
  const [scroller, box] = [conversation(), composer()];
  const element = h(
    "main.chat",
    h("header.bar", reveal, title, more, place, tools),
    scroller,
    h(".chat-foot", offline, trouble, box),
  );
  let drawn;

  shell.on("state", (state) => {
    const { folder, branch, status, error } = state;
    title.textContent = titleOf(state);
    document.title = `${status === "waiting" ? "● " : ""}${titleOf(state)} · DeepCode`;
    fill(
      place,
      h("span.clip", { title: homePath(folder) }, icon("folder"), baseName(folder)),
      branch && h("span.clip", icon("branch"), branch),
    );
    const problem =
      status === "elsewhere" ? t("This session is open in another DeepCode, so it is read-only here.") : error;
    [trouble.hidden, box.hidden] = [!problem, status === "elsewhere"];
    if (drawn === problem) return;
    drawn = problem;
    const copy =
      !error && button(t("Continue in a copy"), () => attempt(() => fork(shell.session.id)), { kind: "primary small" });
    fill(
      trouble,
      icon(error ? "warning" : "lock"),
      h("span.grow.plain", problem),
      button(t("Try again"), reload, { kind: "small" }),
      copy,
    );
  });
  shell.on("connection", (state) => {
    offline.hidden = state === "open";
    const refused = t("DeepCode has restarted. Open the new address that it printed.");
    fill(
      offline,
      state === "lost" ? [spinner(), t("The connection was lost. Reconnecting…")] : [icon("warning"), refused],
    );
  });
  shell.on("failure", (message) => {
    const failure = empty(
      "warning",
      t("No session could be started"),
      message,
      button(t("Open a project…"), () => shell.run("openFolder")),
    );
    scroller.before(failure);
    scroller.hidden = box.hidden = true;
    const stop = shell.on("session", () => {
      stop();
      failure.remove();
      scroller.hidden = false;
    });
  });
  shell.on("actions", () => {
    const shown = actions.filter((action) => action.icon).reverse();
    fill(
      tools,
      shown.map(({ icon: name, label, keys, run }) => iconButton(name, label, () => attempt(() => run()), { keys })),
    );
  });
  acceptDrops(element, box);
  watchAlerts();
  return element;
}
