// Draws a setting as the control that suits it, and saves each change at once.

import { api, button, composing, fill, h, iconButton, toggle } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { line, refill, select, short } from "./parts.js";

let chosenScope = "user";

export class Form {
  #states = new Map();
  #rows = new Map();

  /** With `scopes`, the user can choose which file the changes go to. */
  static async open(page, scopes = true) {
    const form = Object.assign(new Form(), { page, scope: scopes ? chosenScope : "user" });
    form.#take(await api.get("settings", { folder: page.folder, scope: form.scope }));
    const options = [
      { value: "user", label: t("For me, in every project") },
      { value: "local", label: t("For me, in this project") },
      { value: "project", label: t("For everyone in this project") },
    ];
    if (scopes) refill(page.tools, select(t("Where changes apply"), options, form.scope, (scope) => ((chosenScope = scope), page.reload())));
    return form;
  }

  get states() {
    return [...this.#states.values()];
  }

  /** `options` name the choices, as for `select`. A setting of a disabled plugin gets no row. */
  row(key, title, about, { options, placeholder } = {}) {
    if (!this.#states.has(key)) return null;
    const element = h(".setting-place", { "data-key": key });
    const draw = (remark) => {
      const state = this.#states.get(key);
      const name = typeof title === "string" ? title : key;
      // One click must not cost the user a whole list of rules.
      const reset = typeof state.own !== "object" && iconButton("rewind", t("Reset {name}", { name }), () => this.#save(key, null));
      const [control, below] = this.#control(state, name, options, placeholder);
      const elsewhere = state.origin && state.own === null && h("small", t("From {origin}", { origin: state.origin }));
      refill(element, line(title, [about, elsewhere], [reset, control], below, h("p.setting-remark", { role: "status" }, remark)));
    };
    this.#rows.set(key, { draw, element });
    draw();
    return element;
  }

  footer() {
    const file = h("button.settings-file.mono", { type: "button", onclick: () => this.#openFile() }, short(this.page.shell, this.file));
    return h("p.settings-foot", t("Changes are saved at once, in"), " ", file);
  }

  #openFile() {
    return this.page.shell.run("openFile", this.file, { view: "source" });
  }

  #take({ file, settings }) {
    this.file = file;
    this.#states = new Map(settings.map((state) => [state.key, state]));
  }

  /** `value` may be a function of the file's list. If it is refused, text stays and a switch goes back. */
  async #save(key, value) {
    const { draw, element } = this.#rows.get(key);
    try {
      const place = { folder: this.page.folder, scope: this.scope };
      if (typeof value === "function") {
        this.#take(await api.get("settings", place)); // a session may have added a rule meanwhile
        value = value(this.#states.get(key).own ?? []);
      }
      const answer = await api.put("settings", { ...place, key, value });
      this.#take(answer);
      draw(answer.remark);
    } catch (error) {
      if (typeof value === "boolean") draw();
      fill(element.querySelector(".setting-remark"), h("span.problem", error.message));
    }
  }

  #control(state, name, options, placeholder) {
    const { key, kinds, choices, own, secret, hidden } = state;
    const value = own ?? state.value;
    const save = (next) => this.#save(key, next);
    const plain = value === null || typeof value !== "object";
    if (kinds.includes("bool") && plain && typeof value !== "string") return [toggle(name, Boolean(value), save)];
    if (options || choices.length) return [select(name, options ?? choices.map((each) => ({ value: each, label: each })), value, save)];
    if (kinds[0] === "list" && key !== "providers" && !hidden && !(own ?? []).some?.((item) => typeof item !== "string")) {
      return listControl(state, name, placeholder, save);
    }
    const numeric = kinds.includes("int") || kinds.includes("float");
    if (!plain || !(numeric || kinds.includes("str"))) return [button(t("Edit the file"), () => this.#openFile(), { kind: "small" })];
    const parsed = (text) => (text === "" ? null : numeric && Number.isFinite(Number(text)) ? Number(text) : text);
    const shown = { value: hidden ? "" : (own ?? ""), placeholder: String((hidden ? own : state.value) ?? "") || (placeholder ?? t("Not set")) };
    const how = { type: secret ? "password" : "text", class: numeric && "number", autocomplete: "off", spellcheck: false };
    return [h("input.input", { ...shown, ...how, "aria-label": name, onchange: ({ target }) => save(parsed(target.value.trim())) })];
  }
}

/** Items from other files are shown too, and can be removed only there. */
function listControl({ own, value }, name, placeholder, save) {
  const mine = Array.isArray(own) ? own : [];
  const others = (Array.isArray(value) ? value : []).filter((item) => typeof item === "string" && !mine.includes(item));
  const remove = (item) => () => save((now) => (now.some((each) => each !== item) ? now.filter((each) => each !== item) : null));
  const chips = [
    ...mine.map((item) => h("span.setting-chip", h("code", item), iconButton("close", t("Remove {name}", { name: item }), remove(item)))),
    ...others.map((item) => h("span.setting-chip.inherited", { title: t("From another file") }, h("code", item))),
  ];
  const add = () => input.value.trim() && save((now) => [...new Set([...now, input.value.trim()])]);
  const onkeydown = (event) => event.key === "Enter" && !composing(event) && add();
  const input = h("input.input", { placeholder: placeholder ?? t("Add an item"), "aria-label": name, spellcheck: false, onkeydown });
  return [h(".setting-adder", input, iconButton("plus", t("Add"), add)), chips.length > 0 && h(".setting-chips", chips)];
}
