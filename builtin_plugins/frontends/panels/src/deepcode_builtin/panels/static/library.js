// Loads CodeMirror or xterm.js, which the server takes from an installed package.

import { api } from "../desktop/kit.js";
import { t } from "./texts.js";

export async function library(name) {
  try {
    return await import(api.url(`libraries/${name}/index.js`));
  } catch {
    throw new Error(t("{name} could not be loaded. It comes with DeepCode's desktop extra: install that, and start DeepCode again.", { name }));
  }
}

/** A socket's address, for a path relative to `api/`. */
export const socketUrl = (path) => api.url(path).href.replace(/^http/, "ws");
