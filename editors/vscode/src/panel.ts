// The side bar's web view. It keeps what it has shown, since VS Code rebuilds a view that is moved.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { FromView, ToView } from "./messages";

const MAX_KEPT = 200_000;

export class Panel implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private kept: ToView[] = [];
  private waiting: ToView[] = [];

  constructor(
    private readonly root: vscode.Uri,
    private readonly hear: (message: FromView) => void,
  ) {}

  resolveWebviewView(view: vscode.WebviewView): void {
    const localResourceRoots = ["dist", "media"].map((name) =>
      vscode.Uri.joinPath(this.root, name),
    );
    view.webview.options = { enableScripts: true, localResourceRoots };
    view.webview.html = this.page(view.webview);
    view.onDidDispose(() => {
      this.view = undefined;
    });
    view.webview.onDidReceiveMessage((message: FromView) => {
      if (message.type === "ready") {
        this.view = view;
        void view.webview.postMessage([...this.kept, ...this.waiting.splice(0)]);
      }
      this.hear(message);
    });
  }

  /** Add to the conversation. */
  show(message: ToView): void {
    if (message.type === "clear") this.kept = [];
    else if (this.kept.push(message) > MAX_KEPT) this.kept.splice(0, MAX_KEPT / 10);
    void this.view?.webview.postMessage([message]);
  }

  /** Say something that matters only once. */
  tell(message: ToView): void {
    if (this.view) void this.view.webview.postMessage([message]);
    else this.waiting.push(message);
  }

  get isOpen(): boolean {
    return this.view !== undefined;
  }

  reveal(): void {
    this.view?.show(true);
  }

  private page(webview: vscode.Webview): string {
    const nonce = randomUUID();
    const file = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(this.root, name));
    const strings = encodeURIComponent(JSON.stringify(vscode.l10n.bundle ?? {}));
    const policy = `default-src 'none'; img-src data:; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'; base-uri 'none'; form-action 'none'`;
    return `<!doctype html>
<html lang="${vscode.env.language}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="stylesheet" href="${file("media/chat.css")}">
</head>
<body data-strings="${strings}"><script nonce="${nonce}" src="${file("dist/view.js")}"></script></body>
</html>`;
  }
}
