// Draws the conversation: messages, reasoning, tool calls and the todo list.
import type * as acp from "@agentclientprotocol/sdk";
import { own, type Picture } from "../messages";
import { button, diffLines, make, markdown, picture, post, t } from "./page";

const REDRAW_MS = 40;

interface Stream {
  kind: string;
  text: string;
  element: HTMLElement;
}

export class Transcript {
  readonly element = make("div", "transcript");
  readonly todos = make("ul", "todos");
  private readonly calls = new Map<string, { row: HTMLDetailsElement; call: acp.ToolCallUpdate }>();
  private readonly stale = new Set<Stream>();
  private stream?: Stream;

  clear(): void {
    this.element.replaceChildren();
    this.todos.replaceChildren();
    this.calls.clear();
    this.stream = undefined;
  }

  add(element: HTMLElement): void {
    this.stream = undefined;
    this.element.append(element);
  }

  said(text: string, images: Picture[]): void {
    this.add(make("div", "said", text, ...images.map(picture)));
  }

  hear(update: acp.SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "user_message_chunk":
        if (update.content.type === "text") this.said(update.content.text, []);
        if (update.content.type === "image")
          this.element.lastChild?.appendChild(picture(update.content));
        break;
      case "agent_message_chunk":
      case "agent_thought_chunk":
        if (update.content.type === "text") this.grow(update.sessionUpdate, update.content.text);
        break;
      case "tool_call":
      case "tool_call_update":
        this.call(update);
        break;
      case "plan":
        this.todos.replaceChildren(
          ...update.entries.map(({ status, content }) => make("li", status, content)),
        );
    }
  }

  private grow(kind: string, text: string): void {
    let stream = this.stream;
    if (stream?.kind !== kind) {
      stream = { kind, text: "", element: make("div", "markdown") };
      const thought = kind === "agent_thought_chunk";
      const summary = make("summary", "", t("Thinking"));
      this.add(thought ? make("details", "thought", summary, stream.element) : stream.element);
      this.stream = stream;
    }
    stream.text += text;
    if (!this.stale.size) setTimeout(() => this.redraw(), REDRAW_MS);
    this.stale.add(stream);
  }

  private redraw(): void {
    for (const { text, element } of this.stale) markdown(text, element);
    this.stale.clear();
  }

  private call(update: acp.ToolCallUpdate & { sessionUpdate: string }): void {
    const known =
      update.sessionUpdate === "tool_call" ? undefined : this.calls.get(update.toolCallId);
    const row = known?.row ?? make("details");
    const call = { ...known?.call, ...update };
    this.calls.set(call.toolCallId, { row, call });
    // A question that is no tool's has a card of its own.
    if (!known && call.rawInput !== undefined) this.add(row);
    const { summary = "" } = own<{ summary: string }>(call);
    const title = make("span", "title", call.title ?? "");
    title.title = call.title ?? "";
    row.className = `call ${call.status}`;
    row.replaceChildren(
      make("summary", "", title, make("span", "note", summary)),
      ...(call.content ?? []).map(content),
      ...(call.locations ?? []).map(({ path, line }) =>
        button(t("Open file"), "link", () => post({ type: "open", path, line: line ?? 1 })),
      ),
    );
    // A command's output shows while it runs.
    if (call.kind === "execute") row.open = call.status === "in_progress" && !!call.content?.length;
    if (call.kind === "edit" && call.status === "completed") row.open = true;
  }
}

function content(part: acp.ToolCallContent): HTMLElement {
  if (part.type !== "diff") {
    return markdown(
      part.type === "content" && part.content.type === "text" ? part.content.text : "",
    );
  }
  const lines = (text?: string | null) => (text ? text.replace(/\n$/, "").split("\n") : []);
  const [before, after] = [lines(part.oldText), lines(part.newText)];
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(~tail) === after.at(~tail)) tail++;
  const signed = (sign: string, some: string[]) => some.map((line) => sign + line);
  return diffLines([
    ...signed(" ", after.slice(0, head)),
    ...signed("-", before.slice(head, before.length - tail)),
    ...signed("+", after.slice(head, after.length - tail)),
    ...signed(" ", after.slice(after.length - tail)),
  ]);
}
