// Offers files, symbols and the selection after `@`, and sends the chosen ones as links.
import { basename } from "node:path";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import type { Candidate } from "./messages";

const MAX_EACH = 12;
const MAX_SEARCHED = 500;
const MAX_REMEMBERED = 10_000;
const SYMBOL_WAIT_MS = 1_000;
const SKIPPED = "**/{.git,node_modules,.venv,__pycache__}/**";

export class Mentions {
  private readonly offered = new Map<string, vscode.Uri>();

  async complete(query: string): Promise<Candidate[]> {
    const selected = this.selection();
    const label = vscode.l10n.t("Selection");
    const wanted = selected && label.toLowerCase().startsWith(query.toLowerCase());
    const [files, symbols] = await Promise.all([findFiles(query), findSymbols(query)]);
    return [
      ...(wanted ? [{ text: selected, label, detail: selected.slice(1) }] : []),
      ...files.map((uri) => this.candidate(basename(uri.path), uri)),
      ...symbols.map(({ name, location }) => this.candidate(name, location.uri, location.range)),
    ];
  }

  /** The mention of the lines that are selected in a file, if there are any. */
  selection(): string {
    const editor = vscode.window.activeTextEditor;
    if (!editor || editor.selection.isEmpty || editor.document.uri.scheme !== "file") return "";
    return this.candidate("", editor.document.uri, editor.selection).text;
  }

  blocks(text: string): ContentBlock[] {
    const blocks: ContentBlock[] = [];
    for (const part of text.split(/(@"[^"\n]+"\S*|@\S+)/).filter(Boolean)) {
      const uri = this.offered.get(part);
      const last = blocks.at(-1);
      if (uri) blocks.push({ type: "resource_link", name: part.slice(1), uri: uri.toString() });
      else if (last?.type === "text") last.text += part;
      else blocks.push({ type: "text", text: part });
    }
    return blocks;
  }

  private candidate(label: string, uri: vscode.Uri, range?: vscode.Range): Candidate {
    const path = vscode.workspace.asRelativePath(uri);
    const fragment = range ? lines(range) : "";
    const text = `@${/\s/.test(path) ? `"${path}"` : path}${fragment && `#${fragment}`}`;
    if (this.offered.size > MAX_REMEMBERED) this.offered.clear();
    this.offered.set(text, uri.with({ fragment }));
    return { text, label, detail: text.slice(1) };
  }
}

/** A selection that ends at the start of a line has nothing of that line. */
function lines({ start, end, isSingleLine }: vscode.Range): string {
  const [first, last] = [start.line + 1, end.line + (isSingleLine || end.character ? 1 : 0)];
  return first === last ? `L${first}` : `L${first}-${last}`;
}

/** Open files come first, and then those with the shortest paths. */
async function findFiles(query: string): Promise<vscode.Uri[]> {
  const anyCase = (letter: string) =>
    /[a-z]/i.test(letter) ? `[${letter.toLowerCase()}${letter.toUpperCase()}]` : letter;
  const glob = [...query.replace(/[*?[\]{},\\]/g, "?")].map(anyCase).join("");
  const found = await vscode.workspace.findFiles(
    `**/*${glob}${glob && "*"}`,
    SKIPPED,
    MAX_SEARCHED,
  );
  const open = vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .flatMap(({ input }) => (input instanceof vscode.TabInputText ? [input.uri] : []))
    .filter((uri) => uri.scheme === "file")
    .filter((uri) =>
      vscode.workspace.asRelativePath(uri).toLowerCase().includes(query.toLowerCase()),
    );
  const all = [...open, ...found.sort((a, b) => a.path.length - b.path.length)];
  return [...new Map(all.map((uri) => [uri.path, uri])).values()].slice(0, MAX_EACH);
}

async function findSymbols(query: string): Promise<vscode.SymbolInformation[]> {
  if (query.length < 2) return [];
  const found = await Promise.race([
    vscode.commands.executeCommand<vscode.SymbolInformation[]>(
      "vscode.executeWorkspaceSymbolProvider",
      query,
    ),
    new Promise<[]>((resolve) => setTimeout(resolve, SYMBOL_WAIT_MS, [])),
  ]);
  return found.filter(({ location }) => location.uri.scheme === "file").slice(0, MAX_EACH);
}
