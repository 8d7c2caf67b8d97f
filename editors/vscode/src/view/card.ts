// Draws a question: an approval, a plan to review, or something that DeepCode wants to know.
import type { Asked, Choice } from "../messages";
import { button, diffLines, make, markdown, post, submits, t } from "./page";

export class Card {
  readonly element = make("section", "card");
  private readonly controls = make("div", "controls");
  private readonly choices: Choice[];
  private words = "";

  constructor(private readonly asked: Asked) {
    const { question, hasDiff, id } = asked;
    this.choices = question.choices ?? [];
    const heading = make("h3", "", question.title ?? "");
    this.element.append(heading, markdown(asked.markdown), this.controls);
    if (hasDiff) {
      const lines = (question.display?.text ?? "").trimEnd().split("\n").slice(3);
      heading.after(diffLines(lines.filter((line) => !line.startsWith("\\ No newline"))));
      heading.append(button(t("Open diff"), "link", () => post({ type: "review", id })));
    }
    this.offer();
  }

  /** An approval's outcome shows in its call's row. Another question stays, with its answer. */
  settle(choices: string[]): void {
    const { question } = this.asked;
    const labels = this.choices.filter(({ id }) => choices.includes(id)).map((c) => c.label);
    const answer = [...labels, ...(this.words && !question.secret ? [this.words] : [])];
    this.controls.replaceChildren(make("div", "note", answer.join(", ")));
    this.element.classList.add("settled");
    if (question.call) this.element.remove();
  }

  private offer(): void {
    const { question } = this.asked;
    const ticked = new Set<string>();
    const words = make("input");
    const wordy = this.choices.find((choice) => choice.takes_text);
    words.type = question.secret ? "password" : "text";
    words.ariaLabel = words.placeholder = wordy?.description ?? question.title ?? "";
    const done = () =>
      this.answer([...ticked, ...(wordy && words.value ? [wordy.id] : [])], words.value);
    words.onkeydown = (event) => {
      if (submits(event) && words.value) done();
    };
    const row = (choice: Choice, index: number) => {
      if (question.multiple) return choice.takes_text ? "" : tickBox(choice, ticked);
      const pick = () =>
        choice.id === "edit"
          ? this.edit()
          : this.answer([choice.id], choice.takes_text ? words.value : "");
      const element = button(this.label(choice), index ? "secondary" : "", pick);
      if (choice.description && !choice.takes_text)
        element.append(make("small", "", choice.description));
      element.title = choice.preview ?? "";
      return element;
    };
    const open = question.multiple || !this.choices.length;
    this.controls.replaceChildren(
      ...this.choices.map(row),
      wordy || open ? words : "",
      open ? button(t("Done"), "", done) : "",
      question.call ? "" : button(t("Dismiss"), "link", () => this.answer([], "")),
    );
  }

  private label({ id, label }: Choice): string {
    const verbs: Record<string, string> = { yes: t("Accept"), no: t("Reject") };
    return (this.asked.hasDiff && verbs[id]) || label;
  }

  private edit(): void {
    const draft = Object.assign(make("textarea", "draft"), {
      value: this.asked.question.draft ?? "",
      rows: 10,
    });
    this.controls.replaceChildren(
      draft,
      button(t("Done"), "", () => this.answer(["edit"], draft.value)),
      button(t("Back"), "link", () => this.offer()),
    );
    draft.focus();
  }

  private answer(choices: string[], text: string): void {
    this.words = text;
    post({ type: "answer", id: this.asked.id, choices, text });
  }
}

function tickBox(choice: Choice, ticked: Set<string>): HTMLElement {
  const box = Object.assign(make("input"), { type: "checkbox" });
  box.onchange = () => (box.checked ? ticked.add(choice.id) : ticked.delete(choice.id));
  return make("label", "", box, choice.label, make("span", "note", choice.description ?? ""));
}
