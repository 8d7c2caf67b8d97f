// CodeMirror, in the app's colours. A shadow root lets it bring its styles under a strict CSP.

import { baseName } from "../../desktop/kit.js";
import { library } from "../library.js";
import { t } from "../texts.js";

const COLOURS = {
  purple: ["keyword", "operatorKeyword", "modifier"],
  green: ["string", "special(string)", "regexp", "inserted"],
  orange: ["number", "bool", "atom", "escape"],
  blue: ["function(variableName)", "labelName", "heading", "link", "url"],
  cyan: ["typeName", "className", "namespace", "annotation"],
  red: ["deleted", "invalid"],
  "text-faint": ["comment", "meta", "processingInstruction"],
};
const FIELD = { padding: "2px 8px", border: "1px solid var(--border-strong)", borderRadius: "6px", background: "none", color: "inherit", font: "inherit" };
const THEME = {
  "&": { height: "100%", color: "var(--text)", fontSize: "12px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "20px", scrollbarWidth: "thin", scrollbarColor: "var(--border-strong) transparent" },
  ".cm-content": { padding: "8px 0" },
  ".cm-gutters": { border: "none", background: "var(--bg)", color: "var(--text-faint)" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 2px 0 14px" },
  ".cm-foldGutter": { opacity: 0 },
  ".cm-gutters:hover .cm-foldGutter": { opacity: 1 },
  ".cm-activeLine": { background: "none" },
  "&.cm-focused .cm-activeLine": { background: "var(--hover)" },
  ".cm-activeLineGutter": { background: "none", color: "var(--text)" },
  ".cm-cursor": { borderLeft: "1.5px solid var(--blue)" },
  ".cm-selectionBackground": { background: "var(--selection) !important" },
  ".cm-selectionMatch, .cm-foldPlaceholder": { border: "none", background: "var(--active)" },
  ".cm-searchMatch": { background: "color-mix(in srgb, var(--yellow) 30%, transparent)" },
  ".cm-panels, .cm-tooltip": { borderColor: "var(--border)", background: "var(--bg-popup)", color: "var(--text)", fontFamily: "var(--font)" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--active)", color: "inherit" },
  ".cm-panels": { background: "var(--bg-side)" },
  ".cm-textfield, .cm-button": FIELD,
  ".cm-textfield": { width: "136px" },
  ".cm-textfield:focus": { borderColor: "var(--brand)", outline: "none" },
  ".cm-button": { borderColor: "transparent", background: "var(--hover)", cursor: "pointer" },
  ".cm-button:active": { background: "var(--active)" },
  ".cm-panel.cm-search": { padding: "6px 24px 6px 10px", accentColor: "var(--brand)" },
  ".cm-panel.cm-search :is(.cm-textfield, .cm-button)": { margin: "2px 4px 2px 0" },
  ".cm-panel.cm-search label": { display: "inline-flex", alignItems: "center", gap: "2px", color: "var(--text-soft)", fontSize: "11px", verticalAlign: "middle" },
  ".cm-panel.cm-search [name=select]": { display: "none" },
  ".cm-panel.cm-search [name=close]": { top: "7px", right: "8px", color: "var(--text-soft)", fontSize: "16px", cursor: "pointer" },
};

const phrases = () => ({
  Find: t("Find"),
  Replace: t("Replace"),
  next: t("Next"),
  previous: t("Previous"),
  "match case": "Aa",
  regexp: ".*",
  "by word": t("Whole word"),
  replace: t("Replace"),
  "replace all": t("Replace all"),
  "Go to line": t("Go to line"),
  go: t("Go"),
});

let looks;

/** The bundle exports no tags, so they are taken by name from the styles that it does export. */
function appearance(cm) {
  const specs = [...cm.defaultHighlightStyle.specs, ...cm.oneDarkHighlightStyle.specs];
  const tags = new Map(specs.flatMap(({ tag }) => tag).map((tag) => [String(tag), tag]));
  const named = (names) => names.map((name) => tags.get(name)).filter(Boolean);
  const styles = Object.entries(COLOURS).map(([colour, names]) => ({ tag: named(names), color: `var(--${colour})` }));
  styles.push({ tag: named(["strong"]), fontWeight: "600" }, { tag: named(["emphasis"]), fontStyle: "italic" });
  return [cm.EditorView.theme(THEME), cm.syntaxHighlighting(cm.HighlightStyle.define(styles))];
}

export async function editor(host, { text, path, editable = false, changed }) {
  const cm = await library("codemirror");
  const [access, syntax] = [new cm.Compartment(), new cm.Compartment()];
  const root = host.attachShadow({ mode: "open" });
  const extensions = [
    cm.basicSetup,
    (looks ??= appearance(cm)),
    cm.keymap.of([cm.indentWithTab]),
    cm.indentUnit.of(text.match(/^(\t| {2}(?: {2})?)\S/m)?.[1] ?? "    "),
    cm.EditorState.phrases.of(phrases()),
    // A stray carriage return is part of its line, and must be saved as it was.
    cm.EditorState.lineSeparator.of("\n"),
    cm.EditorView.clipboardInputFilter.of((pasted) => pasted.replace(/\r\n?/g, "\n")),
    cm.EditorView.contentAttributes.of({ "aria-label": baseName(path) }),
    cm.EditorView.updateListener.of((update) => update.docChanged && changed?.()),
    access.of(cm.EditorState.readOnly.of(!editable)),
    syntax.of([]),
  ];
  const view = new cm.EditorView({ doc: text, extensions, parent: root, root });
  const language = cm.LanguageDescription.matchFilename(cm.languages, baseName(path));
  language?.load().then((support) => view.dispatch({ effects: syntax.reconfigure(support) }));
  return {
    get text() {
      return view.state.doc.toString();
    },
    /** Only the part that differs is replaced, so the view stays where it is. */
    set text(next) {
      const old = this.text;
      const most = Math.min(old.length, next.length);
      let [head, tail] = [0, 0];
      while (head < most && old[head] === next[head]) head++;
      while (tail < most - head && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
      if (old !== next) view.dispatch({ changes: { from: head, to: old.length - tail, insert: next.slice(head, next.length - tail) } });
    },
    set editable(allowed) {
      view.dispatch({ effects: access.reconfigure(cm.EditorState.readOnly.of(!allowed)) });
    },
    holds: (other) => view.state.doc.length === other?.length && view.state.doc.toString() === other,
    reveal(number = 1) {
      const { from } = view.state.doc.line(Math.max(1, Math.min(number, view.state.doc.lines)));
      view.dispatch({ selection: { anchor: from }, effects: cm.EditorView.scrollIntoView(from, { y: "center" }) });
    },
    focus: () => view.focus(),
    destroy: () => view.destroy(),
  };
}
