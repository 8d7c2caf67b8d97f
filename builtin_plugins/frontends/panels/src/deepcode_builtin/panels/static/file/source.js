// The Source view: a file as it is on disk, the user's changes to it, and its earlier versions.

import { api, attempt, badge, button, dialog, empty, fill, h, icon, iconButton, toast } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { editor } from "./editor.js";
import { versionName } from "./history.js";

export class Source {
  /** A line to bring into view at the next drawing. */
  line;
  /** The editor that last showed an earlier version. */
  earlier;
  #notice = h(".file-notice", { hidden: true, role: "status" });
  #host = h(".file-editor");
  #tools = h(".row");
  #editor;
  #making;
  #editing;
  /** `{text, stamp}` of the file that the editor started from. */
  #base;
  #restored;
  #dirty;

  /** A `draft` is unsaved work from before a reload. */
  constructor(tab, draft) {
    this.tab = tab;
    this.#restored = draft;
    this.#editing = this.#dirty = Boolean(draft);
    this.element = h(".file-source", { hidden: true }, this.#notice, this.#host);
  }

  get dirty() {
    return this.#dirty;
  }

  get draft() {
    return this.#restored ?? (this.#dirty ? { text: this.#editor.text, stamp: this.#base.stamp } : undefined);
  }

  focus() {
    this.#editor?.focus();
  }

  destroy() {
    this.#editor?.destroy();
    this.earlier?.destroy();
  }

  async page(file) {
    const facts = factsOf(file);
    if (file.kind !== "text" && !this.#editing) {
      const create = button(t("Create it"), () => ((this.#editing = true), this.tab.show().then(() => this.focus())));
      return { key: [file.kind, file.stamp], facts, draw: () => unlike(file, create) };
    }
    await (this.#making ??= this.#make(file));
    const moved = file.stamp !== this.#base.stamp;
    if (moved && !this.#dirty) this.#take(file);
    this.#notice.hidden = !(moved && this.#dirty);
    const reload = button(t("Load it, and drop my changes"), () => (this.#take(file), this.tab.show()), { kind: "small" });
    fill(this.#notice, icon("warning"), h("span.grow", t("This file has changed on disk.")), reload);
    this.#drawTools();
    if (this.line) requestAnimationFrame(() => (this.#editor.reveal(this.line), (this.line = undefined)));
    return { key: facts, facts, tools: this.#tools };
  }

  /** Resolves to whether the file now holds the user's text. */
  async save() {
    if (!this.#editor || !this.#editing) return false;
    const text = this.#editor.text;
    const put = (stamp) => api.put(this.tab.route(), { path: this.tab.path, text, stamp });
    let saved;
    try {
      saved = await put(this.#base.stamp);
    } catch (error) {
      if (error.code !== "changed") throw error;
      await this.tab.show();
      const { stamp } = await this.tab.get("");
      const actions = [{ label: t("Overwrite it"), kind: "danger", run: () => put(stamp) }, { label: t("Cancel"), kind: "plain" }];
      const body = h("div", h("p", error.message), h("p", t("Saving would discard that change.")));
      if (!(saved = await dialog({ title: t("Not saved"), body, actions }).closed)) return false;
    }
    this.#base = { text, stamp: saved.stamp };
    this.#changed();
    toast(t("Saved {name}", { name: this.tab.title }), "success");
    await this.tab.show();
    return true;
  }

  async #make(file) {
    const draft = this.#restored;
    this.#base = { text: !draft || draft.stamp === file.stamp ? (file.text ?? "") : null, stamp: (draft ?? file).stamp };
    const options = { text: draft?.text ?? this.#base.text, path: file.path, editable: this.#editing };
    this.#editor = await editor(this.#host, { ...options, changed: () => this.#changed() });
    this.#restored = undefined;
  }

  #take({ text = "", stamp }) {
    this.#base = { text, stamp };
    this.#editor.text = text;
    this.#changed();
  }

  #changed() {
    const dirty = !this.#editor.holds(this.#base.text);
    if (dirty === this.#dirty) return;
    this.#dirty = dirty;
    this.#drawTools();
    this.tab.dock.redraw();
  }

  #edit(editing) {
    this.#editor.editable = this.#editing = editing;
    this.#drawTools();
    this.focus();
  }

  #drawTools() {
    const key = `${this.#editing} ${this.#dirty}`;
    if (key === this.#tools.dataset.key) return;
    this.#tools.dataset.key = key;
    if (!this.#editing) return fill(this.#tools, iconButton("edit", t("Edit"), () => this.#edit(true)));
    const stop = () => attempt(async () => (this.#take(await this.tab.get("")), this.#edit(false), this.tab.show()));
    const save = button(t("Save"), () => attempt(() => this.save()), { kind: "primary small", disabled: !this.#dirty });
    return fill(this.#tools, button(this.#dirty ? t("Discard") : t("Done"), stop, { kind: "ghost small" }), save);
  }
}

/** The file as it was after one change. */
export async function versionOf(tab, versions) {
  const file = await tab.get("", { point: tab.point });
  const tools = [
    badge(versionName(versions, tab.point), "purple"),
    button(t("Current"), () => tab.turnTo("source").show(), { kind: "ghost small" }),
  ];
  const draw = () => {
    if (file.kind !== "text") return unlike(file);
    const host = h(".file-editor");
    tab.source.earlier?.destroy();
    attempt(async () => (tab.source.earlier = await editor(host, { text: file.text, path: file.path })));
    return host;
  };
  return { key: [tab.point, file.stamp], facts: factsOf(file), tools, draw };
}

function unlike(file, create) {
  if (file.kind === "image") return h(".file-image", h("img", { src: file.url, alt: file.label }));
  if (file.kind === "binary") return empty("file", t("This is not a text file"), sizeOf(file.size));
  return empty("file", t("There is no such file"), file.label, create);
}

const factsOf = ({ kind, encoding, ends, size }) => (kind === "text" ? [encoding.toUpperCase(), ends] : size ? [sizeOf(size)] : []);
const sizeOf = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`);
