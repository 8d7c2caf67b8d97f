// xterm.js, in the app's colours, filling its element, and working under a strict CSP.

import { api, copy, stylesheet } from "../../desktop/kit.js";
import { library } from "../library.js";

const SCROLLBACK = 10_000;
const MAC = /Mac/.test(navigator.platform);
let styled;

export async function screen(shell, host) {
  const { Terminal, FitAddon, WebLinksAddon } = await library("xterm");
  await (styled ??= stylesheet(api.url("libraries/xterm/xterm.css")));
  const terminal = new Terminal({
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
  const sheets = withoutInlineStyles(() => terminal.open(host));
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

/**
 * xterm.js makes <style> elements as it opens, and later gives spans style attributes. The CSP
 * refuses both, but allows the same through the CSSOM. Gives the sheets that were made.
 */
function withoutInlineStyles(open) {
  const sheets = [];
  const create = document.createElement.bind(document);
  HTMLSpanElement.prototype.setAttribute = function (name, value) {
    if (name === "style") this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  };
  document.createElement = (tag) => {
    if (tag !== "style") return create(tag);
    const sheet = new CSSStyleSheet();
    sheets.push(sheet);
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
    return Object.defineProperty(create("template"), "textContent", { set: (rules) => sheet.replaceSync(rules) });
  };
  try {
    open();
  } finally {
    delete document.createElement;
  }
  return sheets;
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
