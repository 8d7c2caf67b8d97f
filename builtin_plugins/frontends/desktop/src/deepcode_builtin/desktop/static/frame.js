// Lays the window out, and shows what the address names: a session or a page.

import { chat } from "./chat/chat.js";
import { inspector } from "./inspector.js";
import { attempt, fill, h } from "./kit.js";
import { connect, newSession, show } from "./sessions.js";
import { pages, regions, shell } from "./shell.js";
import { addShortcuts } from "./shortcuts.js";
import { sidebar } from "./sidebar.js";
import { watchUpdates } from "./updates.js";

/** `extend` loads the extensions, after the app's own shortcuts, so that theirs win. */
export async function startFrame(extend) {
  const page = h(".page", { hidden: true });
  const frame = h(".frame", sidebar(), chat(), regions.panels, inspector());
  let leave;

  async function route() {
    const [, name, encoded = ""] = location.hash.split("/");
    const argument = decode(encoded);
    const wasOpen = !page.hidden;
    if (typeof leave === "function") leave();
    leave = null;
    frame.inert = pages.has(name);
    page.hidden = !pages.has(name);
    fill(page);
    if (pages.has(name)) {
      if (!shell.session) await show(shell.recall("session"), { quiet: true });
      leave = await attempt(() => pages.get(name)(page, argument));
    } else if (name === "session" && argument) {
      if (argument !== shell.session?.id) await show(argument);
      else if (wasOpen) shell.run("focusComposer");
    } else if (shell.app.session) await show(shell.app.session);
    else await newSession();
  }

  addShortcuts();
  shell.addAction({ name: "closePage", keys: "Escape", when: () => !page.hidden, run: shell.closePage });
  addEventListener("openfile", ({ detail: { path, ...options } }) => shell.run("openFile", path, options));
  await Promise.all([extend(), connect()]);
  for (const old of document.querySelectorAll("body > .onboarding")) old.remove();
  document.body.prepend(frame, page, regions.banners);
  addEventListener("hashchange", route);
  await route();
  watchUpdates();
}

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
