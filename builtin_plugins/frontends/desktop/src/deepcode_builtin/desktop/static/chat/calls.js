// The card of a tool call: one line that says what it did, and under it the part that matters.

import { diffStats, fill, h, icon, markdown, spinner } from "../kit.js";
import { visible } from "../kit/code.js";
import { fileLink } from "../kit/markdown.js";
import { shortPath, withoutUploadFolders } from "../places.js";
import { t } from "../texts.js";
import { display, longText } from "./displays.js";
import { pictures } from "./messages.js";

const [KEPT_OUTPUT, TAIL_LINES, SHOWN_LINES] = [100_000, 6, 60];
// How the gate begins a refusal. The words after it are for the model.
const DENIED = "Permission denied. ";
const ICONS = {
  Read: "file",
  Edit: "edit",
  Write: "edit",
  NotebookEdit: "edit",
  Bash: "terminal",
  Grep: "search",
  Glob: "search",
  WebFetch: "globe",
  WebSearch: "globe",
  Task: "agent",
  Agent: "agent",
  TodoWrite: "plan",
  ExitPlanMode: "plan",
  EnterPlanMode: "plan",
  Skill: "book",
  AskUserQuestion: "question",
};

/** A command's output without its colours, and with each progress bar as it ended. */
function cleaned(output) {
  const lines = output
    .replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "")
    .trimEnd()
    .split(/\r*\n/);
  return lines.map((line) => line.slice(line.lastIndexOf("\r") + 1));
}

function parsed(text) {
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}

export class CallCard {
  finished = false;
  #head = h("summary");
  #body = h(".call-body");
  #live = h("pre.call-live");
  #details = h("details", this.#head, this.#body);
  element = h(".call", this.#details, this.#live);
  #output = "";
  #result = null;

  constructor(call) {
    this.#describe(call, call.subject);
    this.#drawHead(icon(this.#icon));
    // Most are never opened, and a page has hundreds.
    this.#details.addEventListener("toggle", () => this.#body.firstChild || this.#drawBody());
  }

  get #icon() {
    return Object.hasOwn(ICONS, this.name) ? ICONS[this.name] : "plug";
  }

  start(call, subject) {
    this.#describe(call, subject);
    this.#drawHead(spinner());
  }

  /** While its question shows the same thing, the card steps back. */
  ask(asking) {
    this.element.hidden = asking;
  }

  fold() {
    this.#details.open = false;
  }

  output(text) {
    // A sub-agent's steps stay in its card after it has ended.
    if (text || this.#icon !== "agent") this.#output = text ? (this.#output + text).slice(-KEPT_OUTPUT) : "";
    this.#live.textContent = text && cleaned(this.#output.slice(-4_000)).slice(-TAIL_LINES).join("\n");
  }

  finish(result) {
    [this.finished, this.#result] = [true, result];
    const { is_error: failed, text = "", display: shown, summary } = result;
    const denied = failed && (result.denied || text.startsWith(DENIED));
    const note = denied ? t("not allowed") : summary || (failed && t("failed"));
    this.element.dataset.state = denied ? "denied" : failed ? "failed" : "done";
    this.element.classList.toggle("boxed", Boolean(shown));
    this.#live.textContent = failed && !denied ? cleaned(text.slice(-4_000)).slice(-TAIL_LINES).join("\n") : "";
    this.#drawHead(
      icon(failed ? "error" : this.#icon),
      shown?.kind === "diff" ? diffStats(shown.text ?? "") : note && h("span.call-note.clip", note),
    );
    this.#details.open ||= Boolean(shown) || this.origin === "user";
    if (this.#details.open) this.#drawBody();
    else fill(this.#body);
    this.ask(false);
  }

  #describe({ name, arguments: given = {}, origin }, subject = "") {
    const values = typeof given === "string" ? parsed(given) : given;
    const path = values.file_path ?? values.notebook_path;
    Object.assign(this, { name, values, origin, subject, path: typeof path === "string" ? path : "" });
  }

  #drawHead(sign, note) {
    const options = {
      view: this.#result?.display?.kind === "diff" ? "diff" : "source",
      line: Number(this.values.offset) || undefined,
    };
    const subject = this.path
      ? fileLink(this.path, options, shortPath(withoutUploadFolders(this.path)))
      : visible(this.subject.slice(0, 400));
    const name = this.name.replace(/^mcp__(.+?)__/, "$1 · ");
    const prose = ["agent", "question"].includes(this.#icon);
    fill(
      this.#head,
      sign,
      h("span.step-name", name),
      subject && h("span.clip", { class: !prose && "mono" }, subject),
      note,
      icon("chevronRight"),
    );
  }

  #drawBody() {
    const { text = "", display: shown, images } = this.#result ?? {};
    if (shown) return fill(this.#body, display(shown, { titled: false }));
    const block = (content, tone) => content.trim() && h(".output", { class: tone }, longText(content, SHOWN_LINES));
    if (this.#icon === "agent") {
      return fill(
        this.#body,
        block(String(this.values.prompt ?? ""), "faint"),
        block(this.#output),
        text && markdown(text),
      );
    }
    const { command } = this.values;
    const asked = typeof command === "string" ? `$ ${command}` : JSON.stringify(this.values, null, 2);
    fill(
      this.#body,
      !(this.path && text) && asked !== "{}" && block(asked, "faint"),
      block(cleaned(text).join("\n")),
      pictures(images),
    );
  }
}
