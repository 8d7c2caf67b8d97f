// Reads and names key combinations, written as `Mod+Shift+O`. Mod is ⌘ on a Mac and Ctrl elsewhere.

export const MAC = /Mac/.test(navigator.platform);
const SYMBOLS = { Mod: "⌘", Ctrl: "⌃", Alt: "⌥", Shift: "⇧", Enter: "↵", Tab: "⇥" };
const NAMES = { Escape: "Esc", ArrowUp: "↑", ArrowDown: "↓" };
const CODES = {
  "\\": "Backslash",
  "[": "BracketLeft",
  "]": "BracketRight",
  "`": "Backquote",
  ",": "Comma",
  "/": "Slash",
};

/** Whether the key belongs to an input method. WebKit ends the composition before its Enter. */
export const composing = (event) => event.isComposing || event.keyCode === 229;

export function pressed(event, keys) {
  const parts = keys.replace("Mod", MAC ? "Meta" : "Ctrl").split("+");
  const key = parts.pop();
  const held = { Meta: event.metaKey, Ctrl: event.ctrlKey, Alt: event.altKey, Shift: event.shiftKey };
  if (Object.entries(held).some(([name, down]) => down !== parts.includes(name))) return false;
  if (event.key?.toLowerCase() === key.toLowerCase()) return true;
  // Option and other alphabets change the letter, so the key's place counts then.
  return !/^[a-z]$/i.test(event.key) && event.code === (CODES[key] ?? `Key${key}`);
}

export function keyLabel(keys) {
  const parts = keys.split("+").map((part) => NAMES[part] ?? part);
  return MAC ? parts.map((part) => SYMBOLS[part] ?? part).join("") : parts.join("+").replace("Mod", "Ctrl");
}
