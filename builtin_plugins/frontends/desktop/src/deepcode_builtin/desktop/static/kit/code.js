// Colours code, with the server's help.

import { api } from "./api.js";
import { h } from "./dom.js";

/** The lines of a text, each a list of `[colour, text]`. `language` is a name or a file's path. */
export async function highlight(text, language) {
  return (await api.post("desktop/highlight", { text, language })).lines;
}

export const codeLine = (pieces) => pieces.map(([colour, text]) => (colour ? h("span", { class: `code-${colour}` }, text) : text));
