// The card of an open question: an approval, a plan to review, a choice or a text.

import { attempt, button, composing, fill, h, icon, iconButton, menu } from "../kit.js";
import { visible } from "../kit/code.js";
import { fileLink } from "../kit/markdown.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";
import { display } from "./displays.js";

// Nobody reads and answers in less: such a key was on its way before the card opened.
const REACTION = 400;
const FILTER_FROM = 9;

export function questionCard({ id, question }) {
  const { title = "", text, choices = [], call } = question;
  const shown =
    question.display &&
    h(".question-display", { tabindex: 0 }, display(question.display, { titled: !call, whole: true }));
  const controls = h("fieldset");
  const opened = performance.now();

  async function answer(picked = [], words = "") {
    controls.disabled = true;
    if (!(await attempt(() => shell.send({ type: "Answer", id, choices: picked, text: words }))))
      controls.disabled = false;
  }

  function pick(choice) {
    if (choice.id !== "edit") return answer([choice.id]);
    const area = h("textarea.input.mono", {
      value: question.draft ?? "",
      rows: 12,
      spellcheck: false,
      "aria-label": choice.label,
    });
    const save = button(call ? t("Approve with my edits") : t("Use this"), () => answer(["edit"], area.value), {
      kind: "primary",
    });
    if (shown) shown.hidden = true;
    fill(controls, area, h(".row", save, button(t("Back"), back)));
    area.focus();
  }

  function back() {
    draw();
    element.focus();
  }

  function draw() {
    if (shown) shown.hidden = false;
    fill(controls, (call && choices.length ? approval : choices.length ? options : freeText)(question, answer, pick));
  }

  function onkeydown(event) {
    if (composing(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = event.target.matches(".input");
    const early = performance.now() - opened < REACTION;
    if (event.key === "Escape") (event.target.matches("textarea") && choices.length ? back : answer)();
    else if (typing) return;
    else if (/^[1-9]$/.test(event.key)) {
      if (!early) controls.querySelector(`[data-key="${event.key}"]`)?.click();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      if (event.target === shown) return;
      const stops = [...controls.querySelectorAll("button, input")].filter((each) => each.offsetParent);
      stops[stops.indexOf(event.target) + (event.key === "ArrowUp" ? -1 : 1)]?.focus();
    } else {
      if (event.target === element && event.key.length === 1) shell.run("focusComposer");
      return;
    }
    event.preventDefault();
  }

  const path = call?.arguments?.file_path;
  const heading = h("strong.grow", visible(title || text));
  const open = typeof path === "string" && fileLink(path, {}, t("Open the file"));
  const head = h(
    "header",
    icon(call ? "shield" : "question"),
    heading,
    open,
    iconButton("close", t("Dismiss"), () => answer(), { keys: "Escape" }),
  );
  const label = { role: "group", "aria-label": title || text };
  const words = title && text && (call ? h("p.reason", visible(text).replaceAll("\n", " · ")) : h("p.plain", text));
  const element = h(
    ".question.card",
    { "data-id": id, tabindex: -1, ...label, onkeydown },
    head,
    shown,
    words,
    controls,
  );
  draw();

  /** Takes the keyboard, unless the user is in the middle of something else. */
  element.offerFocus = () => {
    const active = document.activeElement;
    const free = active === document.body || (active.matches(".composer textarea") && !active.value);
    if (free) ((!choices.length && controls.querySelector(".input")) || element).focus({ preventScroll: true });
  };
  return element;
}

/** A field whose Enter sends its text. */
function wordsField(attributes, send) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || composing(event)) return;
    event.preventDefault();
    if (input.value.trim()) send(input.value);
  };
  const input = h(attributes.rows ? "textarea.input" : "input.input", {
    "aria-label": attributes.placeholder,
    autocomplete: "off",
    ...attributes,
    onkeydown,
  });
  return input;
}

function approval({ choices }, answer, pick) {
  const named = { yes: t("Approve"), always: t("Always allow"), no: t("Reject") };
  const main = Object.keys(named).flatMap((id) => choices.filter((choice) => choice.id === id));
  const note = wordsField({ placeholder: t("Or say what to do instead…") }, (words) => answer(["no"], words));
  const one = (choice) => {
    // A digit means the same in every approval, whichever choices it has.
    const key = Object.keys(named).indexOf(choice.id) + 1;
    const run = () => (choice.id === "no" ? answer(["no"], note.value) : pick(choice));
    const options = {
      kind: choice.id === "yes" && "primary",
      title: choice.description,
      "data-key": key,
      "aria-keyshortcuts": key,
    };
    return button(named[choice.id], run, options);
  };
  const rest = choices
    .filter((choice) => !main.includes(choice))
    .map((choice) => ({ ...choice, run: () => pick(choice) }));
  const more = iconButton("more", t("More choices"), () => menu(more, rest));
  const rule = choices.find(({ id }) => id === "always")?.description;
  return [
    h(".row.approval", main.map(one), rest.length > 0 && more, note),
    rule && h("p.faint.rule", t("“Always allow” saves this rule for the project: "), h("code", rule)),
  ];
}

function options({ choices, multiple }, answer, pick) {
  const picked = new Set();
  const previewed = h("pre.output.plain", { hidden: true });
  const fields = new Map();

  function submit() {
    const [id, input] = [...fields].find(([, each]) => each.value.trim()) ?? [];
    if (picked.size || id) answer(id ? [...picked, id] : [...picked], input?.value);
  }

  function row(choice, at) {
    const key = at < 9 ? at + 1 : null;
    const show = () => Object.assign(previewed, { textContent: choice.preview ?? "", hidden: !choice.preview });
    const onclick = () => {
      const input = fields.get(choice.id);
      if (input && (multiple || (choice.id === "other" && !input.value.trim()))) return input.focus();
      if (!multiple) return input ? answer([choice.id], input.value) : pick(choice);
      if (!picked.delete(choice.id)) picked.add(choice.id);
      element.setAttribute("aria-pressed", picked.has(choice.id));
    };
    const pressed = multiple && !choice.takes_text ? false : null;
    const words = h(
      "span.menu-text",
      h("span", choice.label),
      !choice.takes_text && choice.description && h("small", choice.description),
    );
    const element = h(
      "button.option",
      { "data-key": key, "aria-pressed": pressed, onclick, onfocus: show, onpointerenter: show },
      words,
      multiple && icon("check"),
    );
    if (!choice.takes_text) return element;
    const input = wordsField({ placeholder: choice.description || choice.label }, (text) =>
      multiple ? submit() : answer([choice.id], text),
    );
    fields.set(choice.id, input);
    return h(".row.option-words", element, input);
  }

  const rows = choices.map(row);
  const oninput = ({ target }) =>
    rows.forEach((each) => (each.hidden = !each.textContent.toLowerCase().includes(target.value.toLowerCase())));
  const filter =
    choices.length >= FILTER_FROM &&
    h("input.input", { type: "search", placeholder: t("Filter"), "aria-label": t("Filter"), oninput });
  return [
    filter,
    h(".options", rows),
    previewed,
    multiple && h(".row", button(t("Submit"), submit, { kind: "primary" })),
  ];
}

function freeText({ text, secret, draft = "" }, answer) {
  const shape = secret ? { type: "password" } : draft.includes("\n") ? { rows: 8 } : {};
  const input = wordsField({ ...shape, value: draft, "aria-label": text }, (words) => answer([], words));
  return h(
    ".row",
    input,
    button(t("Submit"), () => answer([], input.value), { kind: "primary" }),
  );
}
