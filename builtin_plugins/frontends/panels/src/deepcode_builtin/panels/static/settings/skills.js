// The skills and custom commands, and their switches.

import { api, attempt, badge, button, fill, h, toggle } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { group, line, more, noMatch, searchable, short, warning } from "./parts.js";

const search = {};

export async function skills({ shell, folder, tools, reload }) {
  const { skills: all, skipped } = await api.get("skills", { folder });
  const states = {
    on: [t("On"), t("The agent uses it when it fits.")],
    "name-only": [t("Name only"), t("The agent sees its name, and not its description.")],
    "user-invocable-only": [t("Only when I ask"), t("It runs only as a slash command.")],
    off: [t("Off")],
  };

  function row({ name, description, state, command, path }) {
    const set = (next) => attempt(() => api.put("skills", { folder, name, state: next })).then(reload);
    const choices = Object.entries(states).map(([value, [label, about]]) => ({ label, description: about, checked: value === state, run: () => set(value) }));
    const file = path ? ["-", { label: t("Open its file"), run: () => shell.run("openFile", path, { view: "source" }) }] : [];
    const controls = [toggle(name, state !== "off", (on) => set(on ? "on" : "off")), more(name, [...choices, ...file])];
    const title = [name, command && command !== name && h("code.faint", `/${command}`), !["on", "off"].includes(state) && badge(states[state][0], "blue")];
    return line(title, h(".settings-clamp", { title: description }, description), controls);
  }

  function draw(matches) {
    const found = all.filter(({ name, description }) => matches(name, description)).sort((a, b) => a.name.localeCompare(b.name));
    const places = { project: t("This project"), user: t("Yours"), plugin: t("From plugins"), "built-in": t("Built in") };
    const groups = Object.entries(places).map(([scope, title]) => [title, found.filter((skill) => skill.scope === scope)]);
    return found.length ? groups.map(([title, members]) => members.length > 0 && group(title, members.map(row))) : noMatch();
  }

  const create = () => (shell.closePage(), shell.run("insert", "/skill-creator "));
  fill(tools, all.some(({ command }) => command === "skill-creator") && button(t("New skill"), create, { kind: "primary", icon: "plus" }));
  const problems = skipped.map(({ path, reason }) => warning(t("Skipped {path}: {reason}", { path: short(shell, path), reason })));
  return [problems.length > 0 && h(".stack", problems), searchable(search, t("Search the skills"), draw)];
}
