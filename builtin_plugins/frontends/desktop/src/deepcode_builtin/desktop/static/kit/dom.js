// Builds elements. A string always becomes a text node, so nothing is ever parsed as markup.

const PROPERTIES = new Set(["value", "checked", "selected"]);

/** `h("button.primary", {onclick, title}, "Save")`. Children may nest; null and false are skipped. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (attributes?.constructor !== Object) [attributes, children] = [{}, [attributes, children]];
  const className = [...classes, attributes.class].filter(Boolean).join(" ");
  if (className) element.className = className;
  append(element, children);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || name === "class") continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else if (name.startsWith("aria-") || name === "spellcheck") element.setAttribute(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

function append(element, children) {
  for (const child of children) {
    if (Array.isArray(child)) append(element, child);
    else if (child != null && child !== false && child !== "") element.append(child);
  }
}

/** Replace the children of an element. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  append(fragment, children);
  element.replaceChildren(fragment);
  return element;
}

/** Load a style sheet: `await stylesheet(new URL("mine.css", import.meta.url))`. */
export function stylesheet(href) {
  return new Promise((onload, onerror) => {
    document.head.append(h("link", { rel: "stylesheet", href, onload, onerror }));
  });
}

export function debounce(milliseconds, run) {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(run, milliseconds, ...values);
  };
}
