// The list over the composer that completes `/` commands and `@` mentions, and explains `#` and `!`.

import { api, fill, h, icon } from "../kit.js";
import { pressed } from "../kit/keys.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";

const MAX_TEXT = 2_000;

export class Completion {
  element = h(".menu.completion", {
    id: "completion",
    role: "listbox",
    hidden: true,
    onmousedown: (event) => event.preventDefault(),
  });
  #found = null;
  #at = 0;
  #asked = 0;
  #input;
  #insert;

  constructor(input, insert) {
    [this.#input, this.#insert] = [input, insert];
    input.setAttribute("aria-controls", "completion");
    input.setAttribute("aria-autocomplete", "list");
    input.addEventListener("input", () => this.#update());
    for (const name of ["blur", "click"]) input.addEventListener(name, () => this.close());
  }

  get #text() {
    return this.#input.value.slice(0, this.#input.selectionStart);
  }

  close() {
    this.#asked++;
    this.#found = null;
    this.element.hidden = true;
    this.#input.removeAttribute("aria-activedescendant");
  }

  /** Whether the key was meant for the list. */
  takes(event) {
    if (!this.#found) return false;
    const { candidates, typed, text } = this.#found;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) this.#select((this.#at + step + candidates.length) % candidates.length);
    else if (event.key === "Escape") this.close();
    else if (text !== this.#text) return false;
    else if (pressed(event, "Tab")) this.#accept(this.#at);
    else if (pressed(event, "Enter") && candidates[this.#at].text.trim() !== typed) this.#accept(this.#at);
    else return false;
    return true;
  }

  async #update() {
    const text = this.#text;
    const hint = {
      "#": ["hash", t("Enter saves this to the project's memory")],
      "!": ["terminal", t("Enter runs this in the shell")],
    }[text[0]];
    if (hint && !text.includes("\n")) {
      this.close();
      fill(this.element, h(".menu-item.soft", icon(hint[0]), hint[1])).hidden = false;
      return;
    }
    // Prose needs no request: only a last word with a sign in it can be completed.
    const last = text.slice(-MAX_TEXT);
    if (!shell.session || !/^\/\S*$|@"[^"\n]*$|(^|\s)[^\p{L}\d\s]\S*$|@\S*$/u.test(last)) return this.close();
    const mine = ++this.#asked;
    const found = await api.get(`sessions/${shell.session.id}/complete`, { text: last }).catch(() => null);
    if (mine !== this.#asked) return;
    if (!found?.candidates.length) return this.close();
    this.#found = { ...found, text };
    const row = ({ text: word, description, partial }, at) =>
      h(
        ".menu-item",
        {
          id: `completion-${at}`,
          role: "option",
          onclick: () => this.#accept(at),
          onpointermove: () => this.#select(at),
        },
        found.kind !== "command" && icon(partial ? "folder" : "file"),
        h("span.clip.completion-word", word.replace(/^@/, "")),
        h("span.clip.faint.grow", description),
      );
    fill(this.element, found.candidates.map(row)).hidden = false;
    this.#select(0);
  }

  #select(at) {
    this.#at = at;
    [...this.element.children].forEach((row, index) => row.setAttribute("aria-selected", index === at));
    this.element.children[at].scrollIntoView({ block: "nearest" });
    this.#input.setAttribute("aria-activedescendant", `completion-${at}`);
  }

  #accept(at) {
    const { candidates, typed, text } = this.#found;
    const { text: word, partial } = candidates[at];
    this.close();
    this.#insert(partial ? word : `${word.trimEnd()} `, text.length - typed.length, text.length);
  }
}
