// Registers the panel and the commands. DeepCode itself starts when the panel is first opened.
import * as vscode from "vscode";
import { SCHEME } from "./approvals";
import { Chat } from "./chat";

export function activate(context: vscode.ExtensionContext): void {
  const chat = new Chat(context.extensionUri);
  const commands: Record<string, (uri?: vscode.Uri) => unknown> = {
    focus: () => chat.ask(),
    new: () => chat.fresh(),
    history: () => chat.history(),
    options: () => chat.options(),
    restart: () => chat.restart(),
    accept: (uri) => chat.approvals.decide("yes", uri),
    reject: (uri) => chat.approvals.decide("no", uri),
  };
  context.subscriptions.push(
    chat.status.item,
    chat.log,
    { dispose: () => chat.stop() },
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("deepcode")) void chat.guarded(() => chat.reconfigure());
    }),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, chat.approvals),
    vscode.window.registerWebviewViewProvider("deepcode.chat", chat.panel, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`deepcode.${name}`, (uri) => chat.guarded(() => run(uri))),
    ),
  );
}
