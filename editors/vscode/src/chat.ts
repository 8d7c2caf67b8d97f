// The one session that the panel shows, and the process behind it.
import { realpath } from "node:fs/promises";
import type * as acp from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import { type Agent, startAgent } from "./agent";
import { Approvals } from "./approvals";
import { Mentions } from "./mentions";
import { type FromView, own, type Picture } from "./messages";
import { Panel } from "./panel";
import { Status } from "./status";

const NOT_FOUND = -32002; // as for a session in which nothing was said

interface Session {
  peer: acp.ClientContext;
  sessionId: string;
}

export class Chat {
  readonly panel: Panel;
  readonly approvals: Approvals;
  readonly status = new Status();
  readonly log = vscode.window.createOutputChannel("DeepCode");
  private readonly mentions = new Mentions();
  private agent?: Promise<Agent>;
  private session?: Promise<Session>;
  private folder = "";
  private shownId = "";
  /** The saved session to go on with after a restart. `/clear` and `/resume` change it. */
  private savedId = "";
  private prompts = 0;

  constructor(root: vscode.Uri) {
    this.panel = new Panel(root, (message) => void this.guarded(() => this.hear(message)));
    this.approvals = new Approvals(this.panel);
  }

  /** Run an action of the user's, and show in the chat what goes wrong. */
  async guarded(action: () => unknown): Promise<void> {
    try {
      await action();
    } catch (error) {
      this.panel.show({
        type: "problem",
        text: error instanceof Error ? error.message : `${error}`,
      });
    }
  }

  ask(): Promise<void> {
    return this.focus(this.mentions.selection());
  }

  private async focus(text = ""): Promise<void> {
    await vscode.commands.executeCommand("deepcode.chat.focus");
    this.panel.tell({ type: "insert", text });
  }

  async fresh(): Promise<void> {
    if (!(await this.leave())) return;
    this.folder = "";
    await Promise.all([this.open(), this.focus()]);
  }

  async history(): Promise<void> {
    const { peer } = await this.connect();
    const cwd = await this.chooseFolder();
    const sessions: acp.SessionInfo[] = [];
    let cursor: string | null | undefined;
    do {
      const page: acp.ListSessionsResponse = await peer.request("session/list", { cwd, cursor });
      sessions.push(...page.sessions);
      cursor = page.nextCursor;
    } while (cursor);
    const items = sessions.map(({ sessionId, title, updatedAt }) => ({
      label: title || sessionId,
      description: updatedAt ? new Date(updatedAt).toLocaleString(vscode.env.language) : "",
      sessionId,
    }));
    const placeHolder = items.length
      ? vscode.l10n.t("Go on with a session")
      : vscode.l10n.t("There are no sessions in this folder yet.");
    const chosen = await vscode.window.showQuickPick(items, { placeHolder });
    if (!chosen || !(await this.leave())) return;
    this.savedId = chosen.sessionId;
    await Promise.all([this.open(), this.focus()]);
  }

  async options(): Promise<void> {
    const { peer, sessionId } = await this.open();
    const change = await this.status.pick();
    if (change) await peer.request("session/set_config_option", { sessionId, ...change });
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.open();
  }

  /** A turn is never cut short for new settings: they then wait for a restart. */
  async reconfigure(): Promise<void> {
    if (this.panel.isOpen && !this.prompts) await this.restart();
  }

  async stop(): Promise<void> {
    const agent = await this.agent?.catch(() => undefined);
    this.forget();
    await agent?.stop();
  }

  private async hear(message: FromView): Promise<unknown> {
    switch (message.type) {
      case "ready":
        return this.open();
      case "send":
        return this.send(message.text, message.images);
      case "cancel": {
        const { peer, sessionId } = await this.open();
        await peer.notify("session/cancel", { sessionId });
        return this.approvals.dismissAll();
      }
      case "answer":
        return this.approvals.answer(message.id, message);
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "review":
        return this.approvals.review(message.id);
      case "complete": {
        const items = await this.mentions.complete(message.query);
        return this.panel.tell({ type: "candidates", query: message.query, items });
      }
      case "open": {
        const selection = new vscode.Range(message.line - 1, 0, message.line - 1, 0);
        const uri = vscode.Uri.file(message.path);
        return vscode.commands.executeCommand("vscode.open", uri, { selection });
      }
    }
  }

  private async send(text: string, images: Picture[]): Promise<void> {
    this.count(+1);
    try {
      const { peer, sessionId } = await this.open().catch((error) => {
        this.panel.tell({ type: "insert", text });
        throw error;
      });
      this.panel.show({ type: "said", text, images });
      const pictures = images.map((image) => ({ type: "image" as const, ...image }));
      const prompt = [...this.mentions.blocks(text), ...pictures];
      const { stopReason } = await peer.request<acp.PromptResponse>("session/prompt", {
        sessionId,
        prompt,
      });
      if (stopReason === "cancelled" && this.prompts === 1 && sessionId === this.shownId) {
        this.panel.show({ type: "problem", text: vscode.l10n.t("Interrupted.") });
      }
    } finally {
      this.count(-1);
    }
  }

  private count(change: number): void {
    this.prompts += change;
    this.panel.show({ type: "busy", busy: this.prompts > 0 });
    this.status.setBusy(this.prompts > 0);
  }

  private connect(): Promise<Agent> {
    this.agent ??= startAgent(
      {
        update: ({ sessionId, update }) => {
          if (sessionId === this.shownId) this.update(update);
        },
        ask: (request, signal) => this.approvals.ask(request, signal),
        stopped: (lastWords) => {
          this.forget();
          const text = vscode.l10n.t("DeepCode has stopped. Send a message to start it again.");
          this.panel.show({ type: "problem", text: `${text}\n${lastWords}`.trim() });
        },
      },
      this.log,
    ).catch((error) => {
      this.agent = undefined;
      throw error;
    });
    return this.agent;
  }

  private update(update: acp.SessionUpdate): void {
    const { switched, draft } = own<{ switched: string; draft: string }>(update);
    if (switched) {
      this.savedId = switched;
      this.panel.show({ type: "clear" });
      return;
    }
    this.status.hear(update);
    if (draft) this.panel.tell({ type: "insert", text: draft });
    else this.panel.show({ type: "update", update });
  }

  private open(): Promise<Session> {
    this.session ??= this.begin().catch((error) => {
      this.session = undefined;
      throw error;
    });
    return this.session;
  }

  private async begin(): Promise<Session> {
    const place = { cwd: await this.chooseFolder(), mcpServers: [] };
    const { peer } = await this.connect();
    let opened: acp.LoadSessionResponse | undefined;
    if (this.savedId) {
      this.shownId = this.savedId;
      this.panel.show({ type: "clear" });
      opened = await peer.request("session/load", { ...place, sessionId: this.savedId }).then(
        (loaded) => loaded ?? {},
        (error) => {
          if (error.code === NOT_FOUND) return undefined;
          this.savedId = "";
          throw error;
        },
      );
    }
    if (!opened) {
      const made = await peer.request<acp.NewSessionResponse>("session/new", place);
      [opened, this.shownId, this.savedId] = [made, made.sessionId, made.sessionId];
    }
    const configOptions = opened.configOptions ?? [];
    this.status.hear({ sessionUpdate: "config_option_update", configOptions });
    return { peer, sessionId: this.shownId };
  }

  /** Close the session, unless it is at work and the user wants it to go on. */
  private async leave(): Promise<boolean> {
    const question = vscode.l10n.t("A session is still running. Stop it?");
    const stop = vscode.l10n.t("Stop");
    if (
      this.prompts &&
      !(await vscode.window.showWarningMessage(question, { modal: true }, stop))
    ) {
      return false;
    }
    const session = await this.session?.catch(() => undefined);
    this.session = undefined;
    this.shownId = this.savedId = "";
    if (session) {
      const { peer, sessionId } = session;
      await peer.notify("session/cancel", { sessionId });
      await peer.request("session/close", { sessionId });
    }
    this.approvals.dismissAll();
    this.panel.show({ type: "clear" });
    return true;
  }

  private forget(): void {
    this.agent = this.session = undefined;
    this.approvals.dismissAll();
  }

  private async chooseFolder(): Promise<string> {
    if (this.folder) return this.folder;
    const folders = vscode.workspace.workspaceFolders ?? [];
    const placeHolder = vscode.l10n.t("Which folder should DeepCode work in?");
    const folder =
      folders.length > 1
        ? await vscode.window.showWorkspaceFolderPick({ placeHolder })
        : folders[0];
    if (!folder) throw new Error(vscode.l10n.t("Open a folder first."));
    this.folder = await realpath(folder.uri.fsPath);
    return this.folder;
  }
}
