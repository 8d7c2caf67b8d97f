// One open file, and the switch between its Source, Diff and History.

import { api, baseName, dialog, empty, fill, h, segmented } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { diffOf } from "./changes.js";
import { historyOf } from "./history.js";
import { Source, versionOf } from "./source.js";

export class FileTab {
  icon = "file";
  view = "source";
  /** The version on show: a checkpoint's number, `all` for the session's, or null for the latest. */
  point = null;
  #bar = h(".file-bar");
  #where = h(".file-where");
  #body = h(".file-body");
  #drawn = "";
  #asking = 0;

  constructor(shell, dock, path, draft) {
    Object.assign(this, { shell, dock, path, asked: path, hint: path, title: baseName(path), label: path });
    this.source = new Source(this, draft);
    this.element = h("section.file-tab", { role: "tabpanel" }, this.#bar, this.#body, this.source.element, this.#where);
  }

  get dirty() {
    return this.source.dirty;
  }

  get split() {
    return this.shell.recall("splitDiff", false);
  }

  toggleSplit() {
    this.shell.remember("splitDiff", !this.split);
    return this.show();
  }

  route(part = "") {
    return `sessions/${this.shell.session.id}/file${part}`;
  }

  get(part, query) {
    return api.get(this.route(part), { path: this.path, ...query });
  }

  turnTo(view, { point = null, line } = {}) {
    Object.assign(this, { view, point });
    this.source.line = line;
    return this;
  }

  focus() {
    if (!this.source.element.hidden) this.source.focus();
  }

  /** Fetch and draw the view. What has not changed is left alone, with its scroll and selection. */
  async show() {
    if (!this.shell.session) return;
    const asking = ++this.#asking;
    let page;
    try {
      page = await this.#page(asking);
    } catch (error) {
      page = { key: error.message, draw: () => empty("warning", t("This cannot be shown"), error.message) };
    }
    if (asking !== this.#asking) return;
    const key = JSON.stringify([this.view, page.key]);
    this.source.element.hidden = Boolean(page.draw);
    this.#body.hidden = !page.draw;
    if (key === this.#drawn) return;
    this.#drawn = key;
    fill(this.#body, page.draw?.());
    this.#body.scrollTop = 0;
    const focused = this.#bar.contains(document.activeElement);
    fill(this.#bar, this.#switch(), h(".grow"), page.tools);
    fill(this.#where, h("span.grow.clip", { title: this.path }, this.label), page.facts?.map((fact) => h("span", fact)));
    if (focused) this.#bar.querySelector("[aria-pressed=true]").focus();
  }

  async close() {
    if (this.dirty) {
      const save = async () => (await this.source.save()) && "saved";
      const actions = [{ label: t("Cancel") }, { label: t("Don't save"), value: "dropped" }, { label: t("Save"), value: "save" }];
      const body = h("p", t("Your changes are lost unless you save them."));
      const choice = await dialog({ title: t("Save {name}?", { name: this.title }), body, actions }).closed;
      if (!(choice === "save" ? await save() : choice)) return false;
    }
    this.source.destroy();
  }

  async #page(asking) {
    if (this.view === "source" && this.point === null) {
      const file = await this.get("");
      Object.assign(this, { path: file.path, label: file.label });
      // An answer from before a save would put the old text back in the editor.
      return asking === this.#asking && this.source.page(file);
    }
    const { versions } = await this.get("/history");
    this.label = this.path.replace(`${this.shell.session.cwd}/`, "");
    if (this.view === "history") return historyOf(this, versions);
    return this.view === "diff" ? diffOf(this, versions) : versionOf(this, versions);
  }

  #switch() {
    const views = [
      { value: "source", label: t("Source") },
      { value: "diff", label: t("Diff") },
      { value: "history", label: t("History") },
    ];
    return segmented(views, this.view, (view) => this.turnTo(view).show());
  }
}
