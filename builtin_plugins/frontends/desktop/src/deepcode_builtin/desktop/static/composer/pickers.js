// The pickers of the model, the effort and the permission mode.

import { attempt, confirm, fill, h, icon, menu, tokens } from "../kit.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";
import { effortLook, modeLook, modelNote } from "../wording.js";

const configure = (key, value) => shell.send({ type: "Configure", key, value });
const setMode = (name) => configure("permissions.defaultMode", name);

export const nextMode = () => shell.session?.next_mode && attempt(() => setMode(shell.session.next_mode));

export function modelPicker() {
  const element = h("button.picker.model", {
    "aria-haspopup": "menu",
    title: t("Model and effort"),
    hidden: true,
    onclick,
  });

  function onclick() {
    const { models, model, efforts, effort } = shell.session;
    const modelItem = (each) => ({
      label: each.name,
      description: `${tokens(each.window)} · ${modelNote(each)}`,
      checked: each.value === model,
      run: () => configure("model", each.value),
    });
    const effortItem = (each) => ({
      ...effortLook(each),
      checked: each === effort,
      run: () => configure("effortLevel", each),
    });
    menu(
      element,
      [
        { heading: t("Model") },
        ...models.map(modelItem),
        "-",
        { heading: t("Thinking effort") },
        ...efforts.map(effortItem),
      ],
      { align: "end" },
    );
  }

  shell.on("state", ({ models, model, effort }) => {
    element.hidden = !models;
    const { name = model, window } = models?.find(({ value }) => value === model) ?? {};
    fill(
      element,
      h("span.clip", name),
      h("span.faint.picker-detail", window && `${tokens(window)} · `, effortLook(effort).label),
      icon("chevronDown"),
    );
  });
  return element;
}

export function modePicker() {
  const element = h("button.picker.mode", {
    "aria-haspopup": "menu",
    title: t("Permission mode"),
    hidden: true,
    onclick,
  });

  async function choose(name) {
    const text = t("Commands and edits will run without asking. Your deny rules still hold.");
    const warning = { title: t("Bypass approvals?"), text, label: t("Bypass for this session"), danger: true };
    if (name !== "bypassPermissions" || (await confirm(warning))) await setMode(name);
  }

  function onclick() {
    const { modes, mode } = shell.session;
    const item = ({ name, description }) => ({
      ...modeLook(name),
      description,
      checked: name === mode,
      run: () => choose(name),
    });
    menu(element, [{ heading: t("Permission mode") }, ...modes.map(item)], { align: "end" });
  }

  shell.on("state", ({ mode }) => {
    const look = modeLook(mode);
    element.hidden = !mode;
    element.className = `picker mode ${look.tone}`;
    fill(element, icon(look.icon), look.label);
  });
  return element;
}
