// Puts the chat view together, and passes each message from the extension to its part.
import type { ToView } from "../messages";
import { Card } from "./card";
import { Composer } from "./composer";
import { make, post, t } from "./page";
import { Transcript } from "./transcript";

const NEAR_END_PIXELS = 40;
const transcript = new Transcript();
const composer = new Composer();
const cards = new Map<string, Card>();
const keys = navigator.userAgent.includes("Mac") ? "⌘⇧L" : "Ctrl+Shift+L";
const hint = t(
  "Select code and press {0} to ask about it. Edits open as a diff for you to accept or reject.",
  keys,
);
const welcome = make("div", "welcome", make("h2", "", t("What shall we work on?")), hint);
const scroller = make("main", "", transcript.element, welcome, make("p", "working", t("Working…")));
let following = true;

function hear(message: ToView): void {
  switch (message.type) {
    case "update": {
      const { update } = message;
      if (update.sessionUpdate === "available_commands_update") {
        composer.commands = update.availableCommands;
      } else transcript.hear(update);
      break;
    }
    case "said":
      following = true;
      transcript.said(message.text, message.images);
      break;
    case "problem":
      transcript.add(Object.assign(make("div", "problem", message.text), { role: "alert" }));
      break;
    case "busy":
      document.body.toggleAttribute("data-busy", message.busy);
      break;
    case "asked": {
      const card = new Card(message);
      cards.set(message.id, card);
      following = true;
      transcript.add(card.element);
      break;
    }
    case "settled":
      cards.get(message.id)?.settle(message.choices);
      cards.delete(message.id);
      break;
    case "candidates":
      composer.offer(message.query, message.items);
      break;
    case "insert":
      composer.insert(message.text);
      break;
    case "clear":
      transcript.clear();
  }
}

document.body.append(scroller, transcript.todos, composer.element);
let lastTop = 0;
scroller.onscroll = () => {
  const { scrollHeight, scrollTop, clientHeight } = scroller;
  const atEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
  following = atEnd || (following && scrollTop >= lastTop);
  lastTop = scrollTop;
};
const follower = new ResizeObserver(() => {
  if (following) scroller.scrollTop = scroller.scrollHeight;
});
follower.observe(transcript.element);
follower.observe(scroller);
window.addEventListener("message", ({ data }: MessageEvent<ToView[]>) => data.forEach(hear));
post({ type: "ready" });
