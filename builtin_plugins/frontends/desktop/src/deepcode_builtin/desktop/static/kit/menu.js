// Pop-up menus.

import { attempt } from "./dialogs.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { keyLabel } from "./keys.js";

const GAP = 6;
let current;

/**
 * Opens a menu at an element. An item is `"-"`, `{heading}`, or `{label, description, icon, keys,
 * checked, danger, disabled}` with `run`, or with `items`: a function that gives a submenu.
 */
export function menu(anchor, items, { align = "start" } = {}) {
  const reopened = current?.anchor === anchor;
  current?.close();
  if (reopened) return;
  const levels = [];
  const closeFrom = (depth) => levels.splice(depth).forEach((level) => level.remove());
  const outside = ({ target }) => [anchor, ...levels].some((each) => each.contains(target)) || close();
  const close = () => {
    if (levels.some((level) => level.contains(document.activeElement))) anchor.focus();
    closeFrom(0);
    anchor.setAttribute("aria-expanded", false);
    removeEventListener("pointerdown", outside, true);
    removeEventListener("resize", close);
    current = undefined;
  };

  function row(item, depth) {
    if (item === "-") return h("hr");
    if (item.heading) return h(".menu-heading", item.heading);
    const onclick = () =>
      attempt(async () => {
        if (!item.items) {
          close();
          return item.run?.();
        }
        const children = await item.items();
        if (element.isConnected) open(children, depth + 1, element);
      });
    const role = item.checked === undefined ? "menuitem" : "menuitemradio";
    const state = { "aria-checked": item.checked, "aria-haspopup": item.items && "menu", disabled: item.disabled };
    const element = h(
      "button.menu-item",
      { type: "button", role, class: item.danger && "danger", ...state, onclick, onpointermove: () => element.focus() },
      item.icon && icon(item.icon),
      h("span.menu-text", h("span", item.label), item.description && h("small", item.description)),
      item.keys && h("kbd", keyLabel(item.keys)),
      item.checked && icon("check"),
      item.items && icon("chevronRight"),
    );
    return element;
  }

  function open(entries, depth, from) {
    closeFrom(depth);
    const onkeydown = (event) => {
      const rows = [...level.querySelectorAll("button:enabled")];
      const at = rows.indexOf(document.activeElement);
      const to = { ArrowDown: (at + 1) % rows.length, ArrowUp: Math.max(at, 0) - 1, Home: 0, End: -1 }[event.key];
      if (to !== undefined) rows.at(to)?.focus();
      else if (event.key === "ArrowRight") rows[at]?.ariaHasPopup && rows[at].click();
      else if (depth && ["ArrowLeft", "Escape"].includes(event.key)) {
        from.focus();
        closeFrom(depth);
      } else if (["Escape", "Tab"].includes(event.key)) close();
      else return;
      event.preventDefault();
      event.stopPropagation();
    };
    const level = h(
      ".menu",
      { role: "menu", tabindex: -1, onkeydown },
      entries.filter(Boolean).map((item) => row(item, depth)),
    );
    (anchor.closest("dialog") ?? document.body).append(level);
    levels.push(level);
    place(level, from.getBoundingClientRect(), depth ? "beside" : align);
    (level.querySelector("[aria-checked=true]") ?? level.querySelector("button:enabled") ?? level).focus();
  }

  open(items, 0, anchor);
  anchor.setAttribute("aria-expanded", true);
  addEventListener("pointerdown", outside, true);
  addEventListener("resize", close);
  current = { anchor, close };
}

function place(level, from, align) {
  const { offsetWidth: width, offsetHeight: height } = level;
  const left = { start: from.left, end: from.right - width, beside: from.right + GAP }[align];
  const fitsBelow = from.bottom + height + 2 * GAP < innerHeight;
  const top = align === "beside" ? from.top - GAP : fitsBelow ? from.bottom + GAP : from.top - height - GAP;
  level.style.left = `${Math.max(GAP, Math.min(left, innerWidth - width - GAP))}px`;
  level.style.top = `${Math.max(GAP, Math.min(top, innerHeight - height - GAP))}px`;
}
