// The shell: what the app's parts share, and what another plugin's `desktop.js` is handed.

import { api } from "./kit/api.js";
import { attempt } from "./kit/dialogs.js";
import { debounce, h } from "./kit/dom.js";
import { composing, pressed } from "./kit/keys.js";

const listeners = new Map();
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
let remembered = {};
const store = () => attempt(() => api.put("ui", remembered));
const storeSoon = debounce(300, store);

export const actions = [];
export const pages = new Map();
export const regions = { panels: h(".panels"), banners: h(".banners") };

export const shell = {
  /** The answer of `GET api/app`. */
  app: {},
  /** The `state` of the session on show, or null before there is one. */
  session: null,

  /**
   * Listen, until the result is called. `session`: another is on show. `state`: its state changed.
   * `event`: an event of that session. `stream`: an event of any session, or of none. `theme`.
   */
  on(name, listener) {
    if (!listeners.has(name)) listeners.set(name, new Set());
    listeners.get(name).add(listener);
    return () => listeners.get(name).delete(listener);
  },

  /** Post a command to the session on show, as `{type: "Submit", text: "/rewind"}`. */
  send: (command) => api.post(`sessions/${shell.session.id}/commands`, command),

  /** Put an element between the chat and the inspector. Its owner sets `hidden` and its width. */
  addPanel: (element) => regions.panels.append(element),

  /** Float an element at the top right, until its owner removes it. */
  addBanner: (element) => regions.banners.append(element),

  /** `render(element, argument)` fills the page at `#/name/argument`. It may return a clean-up. */
  addPage: (name, render) => void pages.set(name, render),
  openPage: (name, argument = "") => void (location.hash = `#/${name}/${encodeURIComponent(argument)}`),
  closePage: () => shell.openPage("session", shell.session?.id),

  /**
   * `{name, run, label, keys, when, icon}`. With `keys` it is a shortcut, while `when()` holds, and
   * the one added last wins. With `icon` it is also a button above the chat.
   */
  addAction(action) {
    actions.unshift(action);
    emit("actions");
  },
  can: (name) => actions.some((action) => action.name === name),
  run: (name, ...values) => attempt(() => actions.find((action) => action.name === name)?.run(...values)),

  /** What the page keeps between runs. */
  recall: (key, otherwise) => remembered[key] ?? otherwise,
  remember(key, value) {
    remembered[key] = value;
    storeSoon();
  },

  /** `dark`, `light` or `system`. */
  get theme() {
    return shell.recall("theme", "dark");
  },
  setTheme(theme) {
    remembered.theme = theme;
    paint();
    return store();
  },

  /** `en` or `zh_CN`. It saves the setting, and reloads the page. */
  async setLanguage(language) {
    await Promise.all([api.patch("preferences", { language }), store()]);
    location.reload();
  },
};

export function emit(name, value) {
  for (const listener of [...(listeners.get(name) ?? [])]) {
    try {
      listener(value);
    } catch (error) {
      reportError(error);
    }
  }
}

function paint() {
  const theme = shell.theme === "system" ? (darkSystem.matches ? "dark" : "light") : shell.theme;
  document.documentElement.dataset.theme = theme;
  emit("theme", theme);
}

function shortcut(event) {
  if (event.defaultPrevented || composing(event) || document.querySelector("dialog[open]")) return;
  const action = actions.find(({ keys, when }) => keys && pressed(event, keys) && (when?.(event) ?? true));
  if (!action) return;
  event.preventDefault();
  attempt(() => action.run());
}

export async function startShell() {
  [shell.app, remembered] = await Promise.all([api.get("app"), api.get("ui")]);
  document.documentElement.lang = shell.app.language.startsWith("zh") ? "zh-CN" : "en";
  paint();
  darkSystem.addEventListener("change", paint);
  addEventListener("keydown", shortcut);
}
