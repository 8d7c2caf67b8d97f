// Starts `deepcode acp`, and connects to it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import * as vscode from "vscode";

const MAX_LAST_WORDS = 600;

export interface Listener {
  update(notification: acp.SessionNotification): void;
  ask(
    request: acp.RequestPermissionRequest,
    signal: AbortSignal,
  ): Promise<acp.RequestPermissionResponse>;
  stopped(lastWords: string): void;
}

export interface Agent {
  peer: acp.ClientContext;
  stop(): Promise<void>;
}

export async function startAgent(listener: Listener, log: vscode.OutputChannel): Promise<Agent> {
  // Neither the workspace's settings nor its folder have a say in which program this is.
  const settings = vscode.workspace.getConfiguration("deepcode");
  const path = settings.inspect<string>("path")?.globalValue || "deepcode";
  const flags = settings.inspect<string[]>("arguments")?.globalValue ?? [];
  const chinese = vscode.env.language.startsWith("zh") ? { LC_MESSAGES: "zh_CN.UTF-8" } : {};
  const child = spawn(path.replace(/^~(?=\/)/, homedir()), ["acp", ...flags], {
    cwd: homedir(),
    env: { ...process.env, ...chinese },
  });
  await once(child, "spawn").catch(() => {
    throw new Error(
      vscode.l10n.t("Could not start {0}. Install DeepCode, or set deepcode.path.", path),
    );
  });
  let lastWords = "";
  let wanted = true;
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    log.append(text);
    lastWords = (lastWords + text).slice(-MAX_LAST_WORDS);
  });
  const exited = once(child, "exit").then(() => {
    if (wanted) listener.stopped(lastWords.trim());
  });
  const stream = acp.ndJsonStream(
    Writable.toWeb(child.stdin),
    Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>,
  );
  const { agent: peer } = acp
    .client({ name: "deepcode-vscode" })
    .onNotification("session/update", ({ params }) => listener.update(params))
    .onRequest("session/request_permission", ({ params, signal }) => listener.ask(params, signal))
    .onRequest("fs/read_text_file", async ({ params }) => ({
      content: (await unsaved(params.path)).getText(),
    }))
    .onRequest("fs/write_text_file", async ({ params }) => {
      // DeepCode makes its changes itself, and asks only that the user's be saved first.
      const document = await unsaved(params.path);
      if (document.getText() === params.content) await document.save();
      return {};
    })
    .connect(stream);
  await peer.request("initialize", {
    protocolVersion: acp.PROTOCOL_VERSION,
    clientCapabilities: {
      fs: { readTextFile: true, writeTextFile: true },
      _meta: { "deepcode/questions": true },
    },
  });
  const stop = () => {
    wanted = false;
    child.kill();
    return exited;
  };
  return { peer, stop };
}

/** For any other file DeepCode reads the disk, where it also sees the encoding. */
async function unsaved(path: string): Promise<vscode.TextDocument> {
  const real = await realpath(path);
  for (const document of vscode.workspace.textDocuments) {
    const changed = document.isDirty && document.uri.scheme === "file";
    if (changed && (await realpath(document.uri.fsPath).catch(() => "")) === real) return document;
  }
  throw acp.RequestError.resourceNotFound(path);
}
