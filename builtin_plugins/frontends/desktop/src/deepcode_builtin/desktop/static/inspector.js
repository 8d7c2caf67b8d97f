// The inspector: a rail of 48 px that opens to 320, with the session, its context, plan and files.

import { checklist } from "./chat/displays.js";
import { breakdown, fillOf, gauge } from "./composer/meter.js";
import { badge, baseName, copy, fill, h, icon, iconButton, spinner, tokens } from "./kit.js";
import { homePath, shortPath } from "./places.js";
import { pages, shell } from "./shell.js";
import { t } from "./texts.js";

const MAX_FILES = 12;

export function inspector() {
  /** Each path, the latest last, and whether it was changed. */
  const files = new Map();
  const parts = { session: h("div"), context: h("div"), plan: h("div"), files: h("div") };
  const titles = { session: t("Session"), context: t("Context window"), plan: t("Plan"), files: t("Recent files") };
  const entry = (name, symbol) => iconButton(symbol, titles[name], () => toggle(true, name));
  const entries = {
    plan: entry("plan", "plan"),
    context: entry("context", "circle"),
    files: entry("files", "folder"),
    session: entry("session", "info"),
  };
  const count = entries.plan.appendChild(h("span.count"));
  const dial = h("span.dial");
  fill(entries.context, dial);

  const dark = () => document.documentElement.dataset.theme !== "light";
  const tools = () => [
    iconButton(dark() ? "sun" : "moon", t("Switch the theme"), () => shell.setTheme(dark() ? "light" : "dark")),
    iconButton("keyboard", t("Keyboard shortcuts"), () => shell.run("shortcuts"), { keys: "Mod+/" }),
    pages.has("settings") && iconButton("settings", t("Settings"), () => shell.openPage("settings"), { keys: "Mod+," }),
  ];
  const feet = [h("footer"), h("footer")];
  const drawTools = () => feet.forEach((foot) => fill(foot, tools()));
  const opener = iconButton("chevronLeft", t("Open the inspector"), () => toggle(), { keys: "Mod+\\" });
  const closer = iconButton("chevronRight", t("Close the inspector"), () => toggle(), { keys: "Mod+\\" });
  const rail = h(".rail", h("header.bar", opener), Object.values(entries), feet[0]);
  const sections = Object.entries(parts).map(([name, part]) =>
    h("section", { "aria-label": titles[name] }, h("h3", titles[name]), part),
  );
  const full = h(
    ".inspector-full",
    h("header.bar", h("strong.grow", t("Inspector")), closer),
    h(".inspector-body", sections),
    feet[1],
  );
  const element = h("aside.inspector", { "aria-label": t("Inspector") }, rail, full);

  function toggle(open = full.hidden, name = "") {
    const focused = element.contains(document.activeElement);
    [rail.hidden, full.hidden] = [open, !open];
    if (open !== shell.recall("inspector", false)) shell.remember("inspector", open);
    if (focused) (open ? closer : opener).focus();
    parts[name]?.parentNode.scrollIntoView({ block: "nearest" });
  }

  function draw() {
    const state = shell.session;
    const { cost, context, todos = [], jobs = [] } = state;
    const left = todos.filter(([status]) => status !== "completed").length;
    const { share, level } = fillOf(context);
    count.textContent = left || "";
    dial.className = `dial ${level || "green"}`;
    const id = h("button.mono.clip", { title: t("Copy"), onclick: () => copy(state.id) }, state.id.slice(0, 8));
    fill(
      parts.session,
      facts([
        [t("Folder"), homePath(state.cwd)],
        [t("Branch"), state.branch],
        [t("Model"), state.model?.replace(/^deepseek:/, "")],
        [t("Cost"), cost?.text],
        [t("Today"), cost?.today],
        [t("Cache hits"), cost?.requests > 0 && `${Math.round(cost.hit_rate * 100)}%`],
        ["ID", id],
      ]),
    );
    const used =
      context &&
      h(
        ".row",
        h("span.grow", `${tokens(context.used)} / ${tokens(context.window)}`),
        h("span.faint", `${(share * 100).toFixed(1)}%`),
      );
    fill(
      parts.context,
      context ? [used, gauge(context), facts(breakdown())] : h("p.faint", t("Known once the session is open.")),
    );
    const job = ({ title, status }) =>
      h(
        ".row.job",
        status === "running" ? spinner() : icon(status === "completed" ? "check" : "minus"),
        h("span.clip", { title }, title),
      );
    fill(
      parts.plan,
      todos.length ? checklist(todos) : h("p.faint", t("No plan yet.")),
      jobs.length > 0 && [h("h3", t("Background jobs")), jobs.slice(-MAX_FILES).map(job)],
    );
  }

  function drawFiles() {
    const row = ([path, changed]) =>
      h(
        "button.recent-file",
        { title: path, onclick: () => shell.run("openFile", path, { view: changed ? "diff" : "source" }) },
        icon("file"),
        h("span.clip", baseName(path)),
        h("span.faint.clip.grow", path.slice(0, -baseName(path).length - 1)),
        changed && badge(t("edited"), "blue"),
      );
    fill(
      parts.files,
      files.size ? [...files].reverse().map(row) : h("p.faint", t("Files that are read or edited appear here.")),
    );
  }

  shell.on("file", ({ path, changed }) => {
    const name = shortPath(path);
    const before = files.get(name);
    files.delete(name);
    files.set(name, changed || before);
    if (files.size > MAX_FILES) files.delete(files.keys().next().value);
    drawFiles();
  });
  shell.on("session", () => {
    files.clear();
    drawFiles();
    drawTools();
  });
  shell.on("state", draw);
  shell.on("breakdown", draw);
  shell.on("theme", drawTools);
  shell.addAction({
    name: "toggleInspector",
    label: t("Open or close the inspector"),
    keys: "Mod+\\",
    run: () => toggle(),
  });
  // The file panel takes the inspector's room.
  addEventListener("openfile", () => toggle(false));
  parts.files.addEventListener("click", ({ target }) => target.closest("button") && toggle(false));
  toggle(shell.recall("inspector", false));
  drawTools();
  return element;
}

function facts(rows) {
  const line = ([name, value]) => [
    h("dt", name),
    h("dd.clip", { title: typeof value === "string" ? value : null }, value),
  ];
  return h("dl.facts", rows.filter(([, value]) => value).map(line));
}
