// What the extension and its chat view tell each other.
import type { SessionUpdate } from "@agentclientprotocol/sdk";

export interface Choice {
  id: string;
  label: string;
  description?: string;
  takes_text?: boolean;
  preview?: string;
}

/** DeepCode's question, from the `_meta` of a permission request. Defaults are left out. */
export interface Question {
  title?: string;
  choices?: Choice[];
  multiple?: boolean;
  secret?: boolean;
  draft?: string;
  display?: { text?: string } | null;
  call?: { id: string } | null;
}

export interface Answer {
  choices: string[];
  text: string;
}

export interface Candidate {
  text: string;
  label: string;
  detail: string;
}

export interface Picture {
  mimeType: string;
  data: string;
}

export interface Asked {
  type: "asked";
  id: string;
  question: Question;
  markdown: string;
  hasDiff: boolean;
}

export type ToView =
  | { type: "update"; update: SessionUpdate }
  | { type: "said"; text: string; images: Picture[] }
  | { type: "problem"; text: string }
  | { type: "busy"; busy: boolean }
  | Asked
  | { type: "settled"; id: string; choices: string[] }
  | { type: "candidates"; query: string; items: Candidate[] }
  | { type: "insert"; text: string }
  | { type: "clear" };

export type FromView =
  | { type: "ready" }
  | { type: "send"; text: string; images: Picture[] }
  | { type: "cancel" }
  | ({ type: "answer"; id: string } & Answer)
  | { type: "complete"; query: string }
  | { type: "copy"; text: string }
  | { type: "review"; id: string }
  | { type: "open"; path: string; line: number };

/** DeepCode's own part of a message's `_meta`. */
export function own<T>(message: { _meta?: Record<string, unknown> | null }): Partial<T> {
  return message._meta?.deepcode ?? {};
}
