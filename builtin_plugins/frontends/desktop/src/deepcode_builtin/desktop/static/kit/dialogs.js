// Dialogs and toasts.

import { t } from "../texts.js";
import { button, iconButton } from "./controls.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_ICONS = { info: "info", success: "checkCircle", warning: "warning", error: "error" };
const MAX_TOASTS = 4;

/**
 * Shows a modal dialog, and gives `{element, close(value), closed}`. `closed` resolves to the value,
 * or to undefined if the user dismissed it. An action is `{label, kind, value, run}`: the result of
 * `run` is the value, and if it throws the dialog stays and shows why. Enter takes the last action.
 */
export function dialog({ title, body, actions = [], wide = false }) {
  const { promise: closed, resolve } = deferred();
  const problem = h("p.problem", { role: "alert" });
  const close = (value) => {
    resolve(value);
    element.close();
  };
  const take = async ({ run, value }) => {
    for (const each of buttons) each.disabled = true;
    try {
      close(run ? ((await run()) ?? true) : value);
    } catch (error) {
      problem.textContent = error.message;
    }
    for (const each of buttons) each.disabled = false;
  };
  const buttons = actions.map((action) =>
    action === actions.at(-1)
      ? button(action.label, null, { kind: action.kind ?? "primary", type: "submit" })
      : button(action.label, () => take(action), { kind: action.kind }),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    if (actions.length) take(actions.at(-1));
  };
  const onclose = () => {
    resolve();
    element.remove();
  };
  const onmousedown = (event) => event.target === element && !actions.length && close();
  const head = h(
    "header",
    h("h2", title),
    iconButton("close", t("Close"), () => close()),
  );
  const form = h(
    "form",
    { onsubmit },
    head,
    h(".dialog-body", body, problem),
    actions.length > 0 && h("footer", buttons),
  );
  const element = h(
    "dialog.dialog",
    { class: wide && "wide", tabindex: -1, "aria-label": title, onclose, onmousedown },
    form,
  );
  document.body.append(element);
  element.showModal();
  (form.querySelector(".dialog-body :is(input, textarea, select)") ?? buttons.at(-1) ?? element).focus();
  return { element, close, closed };
}

function deferred() {
  let resolve;
  return { promise: new Promise((done) => (resolve = done)), resolve };
}

export async function confirm({ title, text, label, danger = false }) {
  const actions = [{ label: t("Cancel") }, { label, kind: danger ? "danger" : "primary", value: true }];
  return Boolean(await dialog({ title, body: h("p", text), actions }).closed);
}

/** Asks for one line of text. Resolves to undefined if the user cancels. */
export function ask({ title, value = "", placeholder, label = t("Save") }) {
  const input = h("input.input", { value, placeholder, required: true, "aria-label": title });
  const { closed } = dialog({
    title,
    body: input,
    actions: [{ label: t("Cancel") }, { label, run: () => input.value }],
  });
  input.select();
  return closed;
}

/** `level` is `info`, `success`, `warning` or `error`. */
export function toast(text, level = "info") {
  const host = document.querySelector("dialog[open]") ?? document.body;
  const stack = host.querySelector(":scope > .toasts") ?? host.appendChild(h(".toasts"));
  const dismiss = iconButton("close", t("Close"), () => element.remove());
  const role = level === "error" ? "alert" : "status";
  const element = h(".toast", { class: level, role }, icon(TOAST_ICONS[level]), h("span", text), dismiss);
  stack.append(element);
  if (stack.children.length > MAX_TOASTS) stack.firstChild.remove();
  setTimeout(() => element.remove(), level === "error" || level === "warning" ? 12_000 : 4_000);
}

/** Runs something that may fail. A failure becomes a toast, and the result is then undefined. */
export async function attempt(run) {
  try {
    return await run();
  } catch (error) {
    toast(error.message, "error");
  }
}

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Web views often lack the clipboard API.
    const area = document.body.appendChild(h("textarea.unseen", { value: text }));
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    if (!copied) return toast(t("The browser did not allow copying."), "error");
  }
  toast(t("Copied"), "success");
}
