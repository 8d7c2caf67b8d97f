// Colours code, with the server's help.

import { api } from "./api.js";
import { h } from "./dom.js";

/** The lines of a text, each a list of `[colour, text]`. `language` is a name or a file's path. */
export async function highlight(text, language) {
  return (await api.post("desktop/highlight", { text, language })).lines;
}

/** Spells out the characters that would make code read in another order than it runs. */
export function visible(text) {
  return text.replace(
    /[\u202a-\u202e\u2066-\u2069]/g,
    (sign) => `⟨U+${sign.charCodeAt(0).toString(16).toUpperCase()}⟩`,
  );
}

export function codeLine(pieces) {
  return pieces.map(([colour, text]) =>
    colour ? h("span", { class: `code-${colour}` }, visible(text)) : visible(text),
  );
}
