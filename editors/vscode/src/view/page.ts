// The view's means of drawing, translating and reaching the extension.
import MarkdownIt from "markdown-it";
import type { FromView, Picture } from "../messages";

declare function acquireVsCodeApi(): { postMessage(message: FromView): void };

const host = acquireVsCodeApi();
const strings: Record<string, string> = JSON.parse(
  decodeURIComponent(document.body.dataset.strings ?? "{}"),
);
// Raw HTML stays text, and an image stays a link: its address could carry data out.
const parser = new MarkdownIt({ html: false, linkify: true }).disable("image");
parser.linkify.set({ fuzzyLink: false }); // or else setup.py would be a site
parser.validateLink = (address) => /^https?:\/\//i.test(address);

export function post(message: FromView): void {
  host.postMessage(message);
}

export function t(text: string, value = ""): string {
  return (strings[text] ?? text).replace("{0}", value);
}

export function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export function button(label: string, className: string, onclick: () => void): HTMLButtonElement {
  return Object.assign(make("button", className, label), { onclick });
}

export function markdown(text: string, into: HTMLElement = make("div", "markdown")): HTMLElement {
  into.innerHTML = parser.render(text);
  for (const block of into.querySelectorAll("pre")) {
    const text = block.textContent.replace(/\n$/, "");
    block.append(button(t("Copy"), "copy", () => post({ type: "copy", text })));
  }
  return into;
}

export function picture({ mimeType, data }: Picture): HTMLImageElement {
  return Object.assign(make("img"), { src: `data:${mimeType};base64,${data}`, alt: "" });
}

/** Lines that begin with `+`, `-` or a space. */
export function diffLines(lines: string[]): HTMLElement {
  const kind = (line: string) => ({ "+": "added", "-": "removed" })[line.charAt(0)] ?? "";
  return make("pre", "diff", ...lines.map((line) => make("div", kind(line), line)));
}

/** Enter that neither asks for a new line nor ends the composition of a Chinese word. */
export function submits(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing;
}
