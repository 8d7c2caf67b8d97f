// The list of sessions, by project, with its search.

import {
  ago,
  api,
  baseName,
  button,
  debounce,
  fill,
  h,
  icon,
  iconButton,
  keyLabel,
  mark,
  menu,
  spinner,
} from "./kit.js";
import { chooseFolder, homePath } from "./places.js";
import { sessionMenu, titleOf } from "./session_menu.js";
import { newSession } from "./sessions.js";
import { shell } from "./shell.js";
import { t } from "./texts.js";

const PAGE = 200;
const narrow = matchMedia("(max-width: 900px)");

export async function openFolder() {
  const folder = await chooseFolder(t("Open a project"), t("Open"));
  if (folder) await newSession(folder);
}

export function sidebar() {
  let [sessions, total, limit, asked, problem] = [[], 0, PAGE, 0, ""];
  /** Sessions whose turn ended while another was on show. */
  const unread = new Set();
  const search = h("input", { type: "search", placeholder: t("Search sessions"), "aria-label": t("Search sessions") });
  const list = h("nav.session-list", { "aria-label": t("Sessions") });

  async function load() {
    const mine = ++asked;
    const answer = await api
      .get("sessions", { q: search.value, limit })
      .catch((error) => ({ sessions, total, problem: error.code !== "offline" && error.message }));
    if (mine !== asked) return;
    ({ sessions, total, problem } = answer);
    draw();
  }

  function draw() {
    // Drawing anew would take a menu's anchor away.
    if (list.querySelector("[aria-expanded=true]")) return drawSoon();
    const now = shell.session;
    const unsaved = now && !search.value && !sessions.some(({ id }) => id === now.id);
    const projects = new Map();
    for (const session of unsaved ? [now, ...sessions] : sessions) {
      projects.set(session.folder, [...(projects.get(session.folder) ?? []), session]);
    }
    const focused = list.contains(document.activeElement) && document.activeElement.closest("[data-id]")?.dataset.id;
    fill(
      list,
      [...projects].map(([folder, members]) => h("section", heading(folder), members.map(row))),
      !projects.size && search.value && h("p.faint", t("No session matches.")),
      problem && h("p.problem", problem),
      total > sessions.length &&
        sessions.length >= limit &&
        button(
          t("Show more"),
          () => {
            limit += PAGE;
            load();
          },
          { kind: "ghost small" },
        ),
    );
    if (focused) list.querySelector(`[data-id="${CSS.escape(focused)}"] a`)?.focus();
  }

  const heading = (folder) =>
    h(
      "header",
      h("h3.clip", { title: homePath(folder) }, baseName(folder)),
      iconButton("plus", t("New session here"), () => newSession(folder)),
    );

  function row(session) {
    const more = iconButton("more", t("Session actions"), () => menu(more, sessionMenu(session)));
    const oncontextmenu = (event) => {
      event.preventDefault();
      more.click();
    };
    const current = session.id === shell.session?.id && "page";
    const link = h(
      "a",
      { href: `#/session/${session.id}`, "aria-current": current, title: titleOf(session) },
      h("span.row", h("span.clip.grow", titleOf(session)), h("span.session-sign", sign(session))),
      session.excerpt && h("small", session.excerpt),
    );
    return h(".session-row", { "data-id": session.id, "data-status": session.status, oncontextmenu }, link, more);
  }

  function sign({ id, status, updated }) {
    const labelled = (label, ...children) =>
      h("span.row", { role: "img", title: label, "aria-label": label }, children);
    if (status === "waiting") return labelled(t("Waits for you"), h("span.dot.yellow"));
    if (status === "busy") return labelled(t("Working"), spinner());
    if (status === "elsewhere") return labelled(t("Open in another DeepCode"), icon("terminal"));
    return unread.has(id) ? labelled(t("Finished"), h("span.dot.blue")) : updated && ago(updated);
  }

  const element = h(
    "aside.sidebar",
    { hidden: narrow.matches || !shell.recall("sidebar", true) },
    h(
      "header.bar",
      mark(),
      h("strong.grow", "DeepCode"),
      iconButton("panelLeft", t("Hide the sidebar"), () => toggle(), { keys: "Mod+B" }),
    ),
    h(
      "button.side-item",
      { onclick: () => newSession() },
      icon("compose"),
      h("span.grow", t("New session")),
      h("kbd", keyLabel(shell.app.native ? "Mod+N" : "Mod+Shift+O")),
    ),
    h(
      "button.side-item",
      { onclick: () => shell.run("openFolder") },
      icon("folder"),
      h("span.grow", t("Open a project…")),
    ),
    h("label.side-item.search", icon("search"), search, h("kbd", keyLabel("Mod+K"))),
    list,
  );
  element.addEventListener("keydown", (event) => {
    const stops = [search, ...list.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.isComposing || !stops.includes(event.target)) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  });

  function toggle(shown = element.hidden) {
    element.hidden = !shown;
    if (!narrow.matches) shell.remember("sidebar", shown);
  }

  const [loadSoon, drawSoon] = [debounce(120, load), debounce(200, draw)];
  search.addEventListener("input", loadSoon);
  narrow.addEventListener("change", () => (element.hidden = narrow.matches || !shell.recall("sidebar", true)));
  addEventListener("focus", loadSoon);
  setInterval(() => document.hidden || load(), 60_000);
  shell.on("session", ({ id }) => {
    unread.delete(id);
    draw();
    loadSoon();
  });
  shell.on("stream", ({ type, session }) => {
    if (type === "TurnEnded" && session !== shell.session?.id) unread.add(session);
    if (["Listed", "Resync", "Hello", "TurnEnded"].includes(type)) loadSoon();
  });
  shell.addAction({ name: "openFolder", run: openFolder });
  shell.addAction({ name: "toggleSidebar", label: t("Show or hide the sidebar"), keys: "Mod+B", run: () => toggle() });
  shell.addAction({
    name: "search",
    label: t("Search sessions"),
    keys: "Mod+K",
    run: () => {
      toggle(true);
      search.focus();
      search.select();
    },
  });
  return element;
}
