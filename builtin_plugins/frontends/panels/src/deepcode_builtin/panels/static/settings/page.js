// The settings page: its list of sections, and the one on show.

import { button, fill, h, icon, segmented } from "../../desktop/kit.js";
import { folderOf } from "../dock.js";
import { t } from "../texts.js";
import { develop } from "./develop.js";
import { marketplace } from "./marketplace.js";
import { mcp } from "./mcp.js";
import { loaded } from "./parts.js";
import { installed } from "./plugins.js";
import { everything, general, model, permissions } from "./sections.js";
import { skills } from "./skills.js";
import { updates } from "./updates.js";

const sections = () => [
  { name: "general", icon: "settings", title: t("General"), draw: general },
  { name: "model", icon: "key", title: t("Model and key"), draw: model },
  { name: "permissions", icon: "shield", title: t("Permissions"), draw: permissions },
  { name: "mcp", icon: "plug", title: t("MCP servers"), draw: mcp, apart: true },
  { name: "skills", icon: "book", title: t("Skills"), draw: skills },
  { name: "plugins", icon: "plugin", title: t("Plugins"), tab: t("Installed"), draw: installed },
  { name: "marketplace", under: "plugins", tab: t("Marketplace"), draw: marketplace },
  { name: "develop", under: "plugins", tab: t("Develop"), draw: develop },
  { name: "updates", icon: "download", title: t("Updates"), draw: updates, apart: true },
  { name: "all", icon: "sliders", title: t("All settings"), draw: everything },
];

/** A section's `draw` gets `{shell, folder, tools, signal, reload}`, and gives its content. */
export function settingsPage(shell, element, name, signal) {
  const all = sections();
  const section = all.find((each) => each.name === name) ?? all[0];
  const current = all.find((each) => each.name === section.under) ?? section;
  const link = (each) =>
    h(
      "a.settings-link",
      { href: `#/settings/${each.name}`, class: each.apart && "apart", "aria-current": each === current ? "page" : null },
      icon(each.icon),
      h("span", each.title),
    );
  const back = button(h("span", t("Back to the chat")), () => shell.closePage(), { kind: "ghost", icon: "arrowLeft" });
  const nav = h("nav.settings-nav", { "aria-label": t("Settings") }, back, all.filter((each) => each.title).map(link));
  const tools = h(".row");
  const content = loaded((reload) => section.draw({ shell, folder: folderOf(shell), tools, signal, reload }));
  const tabs = all.filter(({ tab }) => tab).map((each) => ({ value: each.name, label: each.tab }));
  const strip = section.tab && h(".settings-tabs", segmented(tabs, section.name, (next) => shell.openPage("settings", next)));
  const column = h(".settings-column", h("header.settings-head", h("h1.grow", current.title), tools), strip, content);
  fill(element, nav, h("main.settings-main", column));
  nav.querySelector("[aria-current]").focus({ focusVisible: false });
}
