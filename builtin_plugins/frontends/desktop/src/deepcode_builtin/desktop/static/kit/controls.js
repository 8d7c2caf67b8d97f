// Buttons, fields and the other small controls.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { keyLabel } from "./keys.js";

/** `kind` is `primary`, `danger` or `ghost`, and may add `small`. Other options are attributes. */
export function button(label, onclick, { kind, icon: name, ...attributes } = {}) {
  return h("button.button", { type: "button", class: kind, onclick, ...attributes }, name && icon(name), label);
}

export function iconButton(name, label, onclick, { keys, ...attributes } = {}) {
  const title = keys ? `${label} (${keyLabel(keys)})` : label;
  return h("button.icon-button", { type: "button", title, "aria-label": label, onclick, ...attributes }, icon(name));
}

export function field(label, control, hint) {
  return h("label.field", h("span.field-label", label), control, hint && h("span.field-hint", hint));
}

export function toggle(label, checked, change) {
  const onchange = (event) => change(event.target.checked);
  return h("input.toggle", { type: "checkbox", role: "switch", "aria-label": label, checked, onchange });
}

/** One of a few: `options` are `{value, label, icon}`. */
export function segmented(options, current, change) {
  const buttons = options.map(({ value, label, icon: name }) => {
    const onclick = ({ currentTarget }) => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === currentTarget);
      change(value);
    };
    return h("button", { type: "button", "aria-pressed": value === current, onclick }, name && icon(name), label);
  });
  return h(".segmented", { role: "group" }, buttons);
}

/** `tone` is `blue`, `green`, `yellow`, `orange`, `red` or `purple`; grey without one. */
export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export const spinner = () => h("span.spinner", { "aria-hidden": true });

/** What stands in for a list with nothing in it. */
export function empty(name, title, text, ...actions) {
  return h(".empty", icon(name), h("strong", title), text && h("p", text), actions);
}
