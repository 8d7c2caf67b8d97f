// What the sections of the settings are built from.

import { button, confirm, empty, fill, h, icon, iconButton, menu, spinner } from "../../desktop/kit.js";
import { t } from "../texts.js";

/** An element that holds what `make(reload)` gives, or why it failed. */
export function loaded(make) {
  const element = h(".settings-content", h(".empty.settings-wait", spinner()));
  let asking = 0;
  async function reload() {
    const mine = ++asking;
    let content;
    try {
      content = await make(reload);
    } catch (error) {
      content = empty("warning", t("This cannot be shown"), error.message, button(t("Try again"), reload));
    }
    if (mine === asking) refill(element, content);
  }
  reload();
  return element;
}

/** Like `fill`, but the keyboard's focus stays with the control of the same name. */
export function refill(element, ...content) {
  const name = element.contains(document.activeElement) && document.activeElement.getAttribute("aria-label");
  fill(element, content);
  if (name) element.querySelector(`[aria-label="${CSS.escape(name)}"]`)?.focus({ preventScroll: true });
}

export function group(title, ...rows) {
  return h("section.settings-group", title && h("h2", title), h(".card", rows));
}

/** A title and a few words on the left, controls on the right, and more below. */
export function line(title, about, controls, ...below) {
  const words = h(".setting-words", h(".setting-title", title), about && h(".setting-about", about));
  return h(".setting", h(".setting-line", words, h(".row.setting-controls", controls)), below);
}

/** `options` are `{value, label, description}`. One with a `caution` is confirmed first. */
export function select(name, options, current, change) {
  const take = async ({ value, label, caution }) => (!caution || (await confirm({ title: name, text: caution, label, danger: true }))) && change(value);
  const items = options.map((option) => ({ ...option, checked: option.value === (current || null), run: () => take(option) }));
  const label = items.find(({ checked }) => checked)?.label ?? (current || t("Not set"));
  const attributes = { kind: "setting-select", "aria-label": name, "aria-haspopup": "menu" };
  const element = button([h("span.clip", label), icon("chevronDown")], () => menu(element, items, { align: "end" }), attributes);
  return element;
}

export function more(name, items) {
  const element = iconButton("more", t("More for {name}", { name }), () => menu(element, items, { align: "end" }));
  return element;
}

/** A search box, and below it what `draw(matches)` gives. The words outlast a new drawing. */
export function searchable(memory, placeholder, draw, ...beside) {
  const results = h(".settings-content");
  const search = () => {
    const words = (memory.query = input.value).toLowerCase().split(/\s+/);
    fill(results, draw((...texts) => words.every((word) => texts.join(" ").toLowerCase().includes(word))));
  };
  const input = h("input.input", { type: "search", value: memory.query ?? "", placeholder, "aria-label": placeholder, oninput: search });
  search();
  return [h(".row", h(".settings-search.grow", icon("search"), input), beside), results];
}

/** A description, with what it has in backticks as code. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));
export const toolCount = (n) => (n > 1 ? t("{n} tools", { n }) : t("1 tool"));
export const noMatch = () => empty("search", t("Nothing matches"));
export const warning = (text) => h("p.settings-warning", icon("warning"), h("span.plain", text));

/** A path as a shell would show it. */
export function short(shell, path) {
  const home = `${shell.app.user_home}/`;
  return path.startsWith(home) ? `~/${path.slice(home.length)}` : path;
}
