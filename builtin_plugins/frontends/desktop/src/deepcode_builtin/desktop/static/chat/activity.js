// The line under a running turn: what it waits for, and for how long.

import { h, mark } from "../kit.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";

export function activity() {
  const [text, clock] = [h("span.clip"), h("span.faint")];
  const element = h(".activity", { hidden: true }, mark(), text, clock);
  let [since, retry] = [0, null];

  function draw() {
    const { status, todos = [] } = shell.session ?? {};
    element.hidden = !["busy", "starting"].includes(status);
    const step = todos.find(([state]) => state === "in_progress")?.[1];
    const retrying = retry && t("{reason} Trying again ({attempt} of {attempts})…", retry);
    text.textContent = retrying || (status === "starting" ? t("Starting…") : step || t("Working…"));
    const seconds = since && Math.floor((Date.now() - since) / 1000);
    clock.textContent = seconds > 1 ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}` : "";
  }

  shell.on("snapshot", ({ live, other }) => {
    retry = live.find(({ type }) => type === "Retrying");
    if (other) since = 0;
    draw();
  });
  shell.on("entry", (event) => {
    if (event.type === "TurnStarted") since = Date.now();
    if (event.type === "Retrying") retry = event;
    else if (["Delta", "Appended", "TurnEnded"].includes(event.type)) retry = null;
    if (event.type !== "Delta") draw();
  });
  setInterval(() => element.hidden || draw(), 1_000);
  return element;
}
