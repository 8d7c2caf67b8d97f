// Puts DeepCode's questions in the chat, and its proposed edits in the diff view.
import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import type * as acp from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import { type Answer, own, type Question } from "./messages";
import type { Panel } from "./panel";

export const SCHEME = "deepcode-proposal";
const NO_ANSWER: Answer = { choices: [], text: "" };

interface Pending {
  diffs: acp.Diff[];
  resolve(answer: Answer): void;
}

export class Approvals implements vscode.TextDocumentContentProvider {
  private readonly pending = new Map<string, Pending>();

  constructor(private readonly panel: Panel) {}

  async ask(
    request: acp.RequestPermissionRequest,
    signal: AbortSignal,
  ): Promise<acp.RequestPermissionResponse> {
    const { question } = own<{ question: Question }>(request);
    if (!question) return { outcome: { outcome: "cancelled" } };
    const id = randomUUID();
    const parts = request.toolCall.content ?? [];
    const diffs = parts.filter((part) => part.type === "diff");
    const markdown = parts
      .map(
        (part) =>
          (part.type === "content" && part.content.type === "text" && part.content.text) || "",
      )
      .join("\n\n");
    const answered = new Promise<Answer>((resolve) => this.pending.set(id, { diffs, resolve }));
    signal.addEventListener("abort", () => this.answer(id, NO_ANSWER));
    this.panel.show({ type: "asked", id, question, markdown, hasDiff: diffs.length > 0 });
    this.panel.reveal();
    const opened = this.review(id).catch(() => {});
    const answer = await answered;
    this.panel.show({ type: "settled", id, choices: answer.choices });
    await opened;
    await closeDiff(id);
    this.pending.delete(id);
    const [optionId] = answer.choices;
    return {
      outcome: optionId ? { outcome: "selected", optionId } : { outcome: "cancelled" },
      _meta: { deepcode: { choices: answer.choices, text: answer.text } },
    };
  }

  answer(id: string, answer: Answer): void {
    this.pending.get(id)?.resolve(answer);
  }

  /** Answer for the diff at `uri`, or else for the one in front. */
  decide(choice: "yes" | "no", uri?: vscode.Uri): void {
    const id = uri?.authority ?? proposalOf(vscode.window.tabGroups.activeTabGroup.activeTab);
    this.answer(id, { choices: [choice], text: "" });
  }

  dismissAll(): void {
    for (const id of this.pending.keys()) this.answer(id, NO_ANSWER);
  }

  async review(id: string): Promise<void> {
    const path = this.pending.get(id)?.diffs[0]?.path;
    if (!path) return;
    const side = (query: string) => vscode.Uri.from({ scheme: SCHEME, authority: id, path, query });
    const title = vscode.l10n.t("{0} (proposed)", basename(path));
    const options = { preview: false, preserveFocus: true };
    await vscode.commands.executeCommand("vscode.diff", side("old"), side("new"), title, options);
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    const diffs = this.pending.get(uri.authority)?.diffs ?? [];
    return diffs.map((diff) => (uri.query === "old" ? diff.oldText : diff.newText)).join("⋯\n");
  }
}

function proposalOf(tab?: vscode.Tab): string {
  const uri = tab?.input instanceof vscode.TabInputTextDiff ? tab.input.modified : undefined;
  return uri?.scheme === SCHEME ? uri.authority : "";
}

async function closeDiff(id: string): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  await vscode.window.tabGroups.close(
    tabs.filter((tab) => proposalOf(tab) === id),
    true,
  );
}
