// All that the app and its extensions build with. docs/desktop.md describes it.

export { api, ApiError } from "./kit/api.js";
export { badge, button, empty, field, iconButton, segmented, spinner, toggle } from "./kit/controls.js";
export { codeLine, highlight } from "./kit/code.js";
export { ask, attempt, confirm, copy, dialog, toast } from "./kit/dialogs.js";
export { diffStats, diffView } from "./kit/diff.js";
export { debounce, fill, h, stylesheet } from "./kit/dom.js";
export { ago, baseName, language, tokens, translator } from "./kit/i18n.js";
export { icon, mark } from "./kit/icons.js";
export { composing, keyLabel } from "./kit/keys.js";
export { markdown } from "./kit/markdown.js";
export { menu } from "./kit/menu.js";
