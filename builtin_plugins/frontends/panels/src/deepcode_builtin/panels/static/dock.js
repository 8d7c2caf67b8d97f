// The panel beside the chat: its tabs, its width and its keys.

import { api, attempt, debounce, fill, h, icon, iconButton, menu } from "../desktop/kit.js";
import { t } from "./texts.js";

const [NARROWEST, USUAL, WIDEST, STEP] = [320, 520, 800, 24];
const WIDTH = "desktop.filePanelWidth";

/** A tab is `{element, icon, title, hint, dirty, show(), focus(), close()}`. `close` may decline. */
export class Dock {
  tabs = [];
  current = null;
  #strip = h(".dock-tabs", { role: "tablist", "aria-label": t("Open files and terminals") });
  #body = h(".dock-body");
  #grip;
  #width = USUAL;
  #folder;

  constructor(shell) {
    this.shell = shell;
    const items = () => [
      { label: t("Open a file…"), icon: "file", keys: "Mod+O", run: () => shell.run("pickFile") },
      { label: t("New terminal"), icon: "terminal", run: () => shell.run("newTerminal") },
    ];
    const add = iconButton("plus", t("New tab"), () => menu(add, items(), { align: "end" }));
    const hide = iconButton("panelRight", t("Hide the panel"), () => this.hide());
    this.#grip = this.#makeGrip();
    const bar = h("header.dock-bar", this.#strip, add, hide);
    this.element = h("aside.dock", { hidden: true, tabindex: -1, "aria-label": t("File panel") }, this.#grip, bar, this.#body);
    this.#resize(USUAL);
    shell.addPanel(this.element);
    new ResizeObserver(() => this.#revealCurrent()).observe(this.#strip);
    this.#strip.addEventListener("wheel", ({ deltaY }) => (this.#strip.scrollLeft += deltaY), { passive: true });

    const when = () => this.visible;
    // A browser keeps Mod+W for itself, so that one works only in the app's own window.
    const closeTab = { name: "closeTab", label: t("Close the tab"), when, run: () => this.close(this.current) };
    shell.addAction({ ...closeTab, keys: shell.app.native ? "Mod+W" : "Alt+W" });
    shell.addAction({ name: "previousTab", label: t("Previous tab"), keys: "Mod+[", when, run: () => this.#step(-1) });
    shell.addAction({ name: "nextTab", label: t("Next tab"), keys: "Mod+]", when, run: () => this.#step(1) });
    shell.on("session", () => this.visible && this.#loadWidth());
  }

  get visible() {
    return this.element.offsetParent !== null;
  }

  add(tab) {
    this.tabs.push(tab);
    tab.element.hidden = true;
    this.#body.append(tab.element);
    this.redraw();
    return tab;
  }

  select(tab, focus = true) {
    this.current = tab;
    this.element.hidden = false;
    for (const each of this.tabs) each.element.hidden = each !== tab;
    this.redraw();
    this.#revealCurrent();
    this.#loadWidth();
    if (focus) this.element.focus();
    return attempt(async () => {
      await tab.show();
      if (focus && document.activeElement === this.element) tab.focus?.();
    });
  }

  hide() {
    this.element.hidden = true;
    this.redraw();
  }

  async close(tab) {
    if ((await tab.close()) !== false) this.remove(tab);
  }

  remove(tab) {
    const place = this.tabs.indexOf(tab);
    if (place < 0) return;
    this.tabs.splice(place, 1);
    tab.element.remove();
    if (tab === this.current) {
      this.current = this.tabs[place] ?? this.tabs.at(-1) ?? null;
      if (!this.current) this.hide();
      else if (this.visible) this.select(this.current);
    }
    this.redraw();
  }

  redraw() {
    fill(this.#strip, this.tabs.map((tab) => this.#label(tab)));
  }

  #label(tab) {
    const current = tab === this.current;
    const close = () => attempt(() => this.close(tab));
    const name = h(
      "button.dock-name",
      { type: "button", role: "tab", "aria-selected": current, title: tab.hint, onclick: () => this.select(tab) },
      icon(tab.icon),
      h("span.clip", tab.title),
    );
    return h(
      ".dock-tab",
      { class: current && "current", onauxclick: (event) => event.button === 1 && close() },
      name,
      tab.dirty && h("span.dock-dot", { role: "img", "aria-label": t("Unsaved changes") }),
      iconButton("close", t("Close {name}", { name: tab.title }), close),
    );
  }

  #revealCurrent() {
    this.#strip.querySelector(".current")?.scrollIntoView({ inline: "nearest", block: "nearest" });
  }

  #step(by) {
    return this.select(this.tabs.at((this.tabs.indexOf(this.current) + by) % this.tabs.length));
  }

  #makeGrip() {
    const save = debounce(400, (folder) => attempt(() => api.put("settings", { folder, key: WIDTH, value: this.#width, scope: "local" })));
    const settle = (width) => (this.#resize(width), save(this.#folder));
    const onpointerdown = (event) => {
      const edge = event.clientX + this.element.offsetWidth;
      event.preventDefault();
      grip.setPointerCapture(event.pointerId);
      grip.onpointermove = ({ clientX }) => settle(edge - clientX);
    };
    const onkeydown = ({ key }) => {
      const by = { ArrowLeft: STEP, ArrowRight: -STEP }[key];
      if (by) settle(this.#width + by);
    };
    const range = { "aria-orientation": "vertical", "aria-valuemin": NARROWEST, "aria-valuemax": WIDEST };
    const events = { onpointerdown, onkeydown, onlostpointercapture: () => (grip.onpointermove = null), ondblclick: () => settle(USUAL) };
    const grip = h(".dock-grip", { role: "separator", tabindex: 0, "aria-label": t("Width of the panel"), ...range, ...events });
    return grip;
  }

  #resize(width) {
    this.#width = Math.round(Math.max(NARROWEST, Math.min(WIDEST, width)));
    this.element.style.width = `${this.#width}px`;
    this.#grip.setAttribute("aria-valuenow", this.#width);
  }

  async #loadWidth() {
    const folder = folderOf(this.shell);
    if (folder === this.#folder) return;
    this.#folder = folder;
    const before = this.#width;
    // The usual width will do if the settings are broken, and the session says so.
    const { settings = [] } = await api.get("settings", { folder }).catch(() => ({}));
    if (this.#width === before) this.#resize(settings.find(({ key }) => key === WIDTH)?.value ?? USUAL);
  }
}

export const folderOf = (shell) => shell.session?.folder ?? shell.app.folder;
