// Turns messages and events into the entries of the conversation.

import { h } from "../kit.js";
import { emit } from "../shell.js";
import { t } from "../texts.js";
import { CallCard } from "./calls.js";
import { display } from "./displays.js";
import { notice, OwnMessage, Reply } from "./messages.js";

const ASKERS = new Set(["AskUserQuestion", "ExitPlanMode"]);

export class Transcript {
  element = h(".entries");
  #calls = new Map();
  #reply = null;
  /** What the user has said, until the history has it. */
  #said = null;
  #checklist = null;
  #ran = null;
  #past;

  /** A `past` one is an earlier page, whose files are not recent. */
  constructor({ past = false } = {}) {
    this.#past = past;
  }

  fill({ messages, before }, asides) {
    const tell = (id) => asides.filter(({ after }) => after === id).forEach((aside) => this.#aside(aside));
    if (!before) tell("");
    for (const message of messages) {
      this.#message(message);
      tell(message.id);
    }
    return this;
  }

  hear(event) {
    switch (event.type) {
      case "TurnStarted":
        this.#said = event.text ? this.#add(new OwnMessage(event.text)) : null;
        break;
      case "Delta":
        (this.#reply ??= this.#add(new Reply())).add(event.channel, event.text);
        break;
      case "Retrying":
        this.#reply?.element.remove();
        this.#reply = null;
        break;
      case "Appended":
        this.#message(event.message);
        break;
      case "CallStarted":
        this.#card(event.call).start(event.call, event.subject);
        break;
      case "CallOutput":
        this.#calls.get(event.call_id)?.output(event.text);
        break;
      case "CallFinished":
        this.#finish(this.#calls.get(event.call.id), event.result);
        if (event.call.origin === "user") this.#ran = this.#calls.get(event.call.id);
        if (event.call.origin) this.#calls.delete(event.call.id);
        break;
      case "Asked":
        for (const [id, card] of this.#calls) card.ask(id === event.question.call?.id || ASKERS.has(card.name));
        break;
      case "Settled":
        for (const card of this.#calls.values()) card.ask(false);
        break;
      case "TurnEnded":
        this.#reply?.finish();
        this.#reply = this.#said = this.#ran = null;
        this.#calls.clear();
    }
    this.#aside(event);
  }

  #add(entry) {
    this.element.append(entry.element);
    return entry;
  }

  #aside({ type, text, level, outcome, display: shown }) {
    if (type === "Notice") this.element.append(notice(text, level));
    if (type === "Shown") this.element.append(h(".shown.card", display(shown)));
    if (type !== "TurnEnded" || outcome === "done") return;
    const stopped = outcome === "cancelled" || outcome === "denied";
    this.element.append(stopped ? notice(t("Stopped. Say what to do instead.")) : notice(text, "error"));
  }

  #card(call) {
    if (!this.#calls.has(call.id)) this.#calls.set(call.id, this.#add(new CallCard(call)));
    return this.#calls.get(call.id);
  }

  #finish(card, result) {
    if (!card || card.finished) return;
    card.finish(result);
    if (result.display?.kind === "checklist") {
      this.#checklist?.fold();
      this.#checklist = card;
    }
    if (card.path && !result.is_error && !this.#past)
      emit("file", { path: card.path, changed: result.display?.kind === "diff" });
  }

  #message(message) {
    if (message.source) {
      // A command that the user ran is recorded so, and its card would say the same again.
      if (message.display) this.#ran?.element.remove();
      if (message.display) this.#aside({ type: "Shown", display: message.display });
    } else if (message.role === "user") {
      (this.#said ?? this.#add(new OwnMessage(message.text ?? ""))).settle(message);
      this.#said = null;
    } else if (message.role === "assistant") {
      (this.#reply ?? this.#add(new Reply())).finish(message);
      this.#reply = null;
      message.calls?.forEach((call) => this.#card(call));
    } else {
      this.#finish(this.#calls.get(message.call_id), message);
      this.#calls.delete(message.call_id);
    }
  }
}
