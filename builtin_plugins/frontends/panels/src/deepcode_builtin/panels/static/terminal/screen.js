// xterm.js, in the app's colours, filling its element, and working under a strict CSP.

import { api, copy, h, stylesheet } from "../../desktop/kit.js";
import { library } from "../library.js";

const SCROLLBACK = 10_000;
const MAC = /Mac/.test(navigator.platform);
let styled;

export async function screen(shell, host) {
  const { Terminal, FitAddon, WebLinksAddon } = await library("xterm");
  await (styled ??= stylesheet(api.url("libraries/xterm/xterm.css")));
  const sheets = [];
  const terminal = new Terminal({
    documentOverride: withoutInlineStyles(sheets),
    fontFamily: token("mono"),
    fontSize: 12,
    lineHeight: 1.25,
    scrollback: SCROLLBACK,
    minimumContrastRatio: 3,
    theme: theme(),
  });
  const fit = new FitAddon();
  const resized = new ResizeObserver(() => host.offsetWidth && fit.fit());
  const stopListening = shell.on("theme", () => (terminal.options.theme = theme()));
  const dispose = () => {
    resized.disconnect();
    stopListening();
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet));
  };
  for (const addon of [fit, new WebLinksAddon((_, url) => open(url, "_blank", "noopener")), { activate() {}, dispose }]) terminal.loadAddon(addon);
  terminal.attachCustomKeyEventHandler((event) => forShell(terminal, event));
  terminal.open(host);
  fit.fit();
  resized.observe(host);
  return terminal;
}

/** Where there is no ⌘, Ctrl+C copies a selection and Ctrl+V pastes. */
function forShell(terminal, event) {
  if (!event.ctrlKey || event.altKey) return true;
  if (event.code === "Backquote") return false;
  if (MAC || event.type !== "keydown") return true;
  if (event.code !== "KeyC" || !terminal.hasSelection()) return event.code !== "KeyV";
  event.preventDefault();
  copy(terminal.getSelection());
  terminal.clearSelection();
  return false;
}

/** xterm.js writes <style> elements and style attributes. The CSP allows the same through the CSSOM. */
function withoutInlineStyles(sheets) {
  function sheetElement() {
    const sheet = new CSSStyleSheet();
    sheets.push(sheet);
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
    return Object.defineProperty(h("template"), "textContent", { set: (rules) => sheet.replaceSync(rules) });
  }
  function setAttribute(name, value) {
    if (name === "style") this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  }
  const createElement = (tag) => (tag === "style" ? sheetElement() : Object.assign(document.createElement(tag), { setAttribute }));
  const get = (_, name) => (name === "createElement" ? createElement : (document[name]?.bind?.(document) ?? document[name]));
  return new Proxy(document, { get });
}

const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function theme() {
  const dark = document.documentElement.dataset.theme !== "light";
  const colours = { red: "red", green: "green", yellow: "yellow", blue: "blue", magenta: "purple", cyan: "cyan" };
  const chosen = { background: token("bg"), foreground: token("text"), cursor: token("blue"), cursorAccent: token("bg") };
  for (const [name, ours] of Object.entries(colours)) chosen[name] = chosen[`bright${name[0].toUpperCase()}${name.slice(1)}`] = token(ours);
  const greys = { black: dark ? "#2b2e38" : token("text"), brightBlack: token("text-faint"), white: dark ? token("text-soft") : "#c9ccd6" };
  return { ...chosen, ...greys, brightWhite: "#ffffff", selectionBackground: `${token("brand")}55` };
}
