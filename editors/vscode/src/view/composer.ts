// The box in which the user types, with its list of mentions and commands.
import type { AvailableCommand } from "@agentclientprotocol/sdk";
import type { Candidate, Picture } from "../messages";
import { button, make, picture, post, submits, t } from "./page";

export class Composer {
  commands: AvailableCommand[] = [];
  private readonly input = make("textarea");
  private readonly menu = make("ul", "menu");
  private readonly tray = make("div", "tray");
  private readonly stop = button(t("Stop"), "secondary stop", () => post({ type: "cancel" }));
  private readonly images = new Set<Picture>();
  private items: Candidate[] = [];
  private current = 0;
  readonly element = make(
    "div",
    "composer",
    this.menu,
    this.input,
    make(
      "div",
      "actions",
      this.tray,
      this.stop,
      button(t("Send"), "", () => this.send()),
    ),
  );

  constructor() {
    this.menu.role = "listbox";
    this.input.rows = 2;
    this.input.ariaLabel = this.input.placeholder = t("Ask DeepCode. @ files, / commands");
    this.input.oninput = () => this.suggest();
    this.input.onblur = () => this.list([]);
    this.input.onkeydown = (event) => {
      if (!event.isComposing && this.press(event)) event.preventDefault();
    };
    this.input.onpaste = (event) => {
      for (const file of event.clipboardData?.files ?? []) {
        if (file.type.startsWith("image/")) this.attach(file);
      }
    };
  }

  insert(text: string): void {
    const { value, selectionEnd: at } = this.input;
    const gap = /\S$/.test(value.slice(0, at)) ? " " : "";
    if (text) this.input.setRangeText(`${gap}${text} `, at, at, "end");
    this.input.focus();
  }

  offer(query: string, items: Candidate[]): void {
    if (this.word() === `@${query}`) this.list(items);
  }

  /** The mention or command that ends at the caret. Chinese has no space before an `@`. */
  private word(): string {
    const before = this.input.value.slice(0, this.input.selectionStart);
    return /^\/\S*$|(?<![\w.])@[^\s@]*$/.exec(before)?.[0] ?? "";
  }

  private suggest(): void {
    const word = this.word();
    const query = word.slice(1);
    if (word.startsWith("@")) post({ type: "complete", query });
    const named = word.startsWith("/") ? this.commands.filter((c) => c.name.startsWith(query)) : [];
    this.list(
      named.map((c) => ({ text: `/${c.name}`, label: `/${c.name}`, detail: c.description })),
    );
  }

  private list(items: Candidate[], current = 0): void {
    [this.items, this.current] = [items, current];
    const rows = items.map((item, index) => {
      const row = make("li", "", item.label, make("span", "note", item.detail));
      row.role = "option";
      row.ariaSelected = `${index === current}`;
      row.onmousedown = (event) => {
        event.preventDefault();
        this.take(item);
      };
      return row;
    });
    this.menu.replaceChildren(...rows);
    rows[current]?.scrollIntoView({ block: "nearest" });
  }

  private take({ text }: Candidate): void {
    const end = this.input.selectionStart;
    this.input.setRangeText(`${text} `, end - this.word().length, end, "end");
    this.list([]);
  }

  /** Returns whether the key was ours. */
  private press(event: KeyboardEvent): boolean {
    const { items, current } = this;
    const item = items[current];
    const step = { ArrowDown: 1, ArrowUp: items.length - 1 }[event.key];
    const typedOut = items.some(({ text }) => text === this.input.value);
    if (item && step !== undefined) this.list(items, (current + step) % items.length);
    else if (item && (event.key === "Tab" || (submits(event) && !typedOut))) this.take(item);
    else if (item && event.key === "Escape") this.list([]);
    else if (event.key === "Escape" && this.stop.checkVisibility()) this.stop.click();
    else if (submits(event)) this.send();
    else return false;
    return true;
  }

  private attach(file: File): void {
    const reader = new FileReader();
    reader.onload = () => {
      const image = { mimeType: file.type, data: `${reader.result}`.replace(/^.*?,/, "") };
      const chip = button("", "link", () => this.images.delete(image) && chip.remove());
      chip.title = t("Remove");
      chip.append(picture(image));
      this.images.add(image);
      this.tray.append(chip);
    };
    reader.readAsDataURL(file);
  }

  private send(): void {
    const text = this.input.value.trim();
    if (!text && !this.images.size) return;
    post({ type: "send", text, images: [...this.images] });
    this.input.value = "";
    this.images.clear();
    this.tray.replaceChildren();
    this.list([]);
  }
}
