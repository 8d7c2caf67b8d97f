// Translates what the user reads, and formats times and counts for them.

/** `en` or `zh_CN`. It is known before any other module loads, and a change reloads the page. */
export const language = () => (document.documentElement.lang === "zh-CN" ? "zh_CN" : "en");

/** `const t = translator({zh_CN: {"Open {name}": "打开 {name}"}})`, then `t("Open {name}", {name})`. */
export function translator(tables) {
  return (text, values = {}) => {
    const table = tables[language()] ?? {};
    const phrase = Object.hasOwn(table, text) ? table[text] : text;
    return phrase.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
  };
}

const UNITS = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];
let relative;

/** A time, in seconds since 1970 or as ISO 8601, as "5m ago". */
export function ago(time) {
  const seconds = Date.now() / 1000 - (typeof time === "number" ? time : Date.parse(time) / 1000);
  relative ??= new Intl.RelativeTimeFormat(document.documentElement.lang, { numeric: "auto", style: "narrow" });
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["second", Infinity];
  return relative.format(-Math.floor(seconds / size) || 0, unit);
}

/** 950, 12.4k, 1M. */
export function tokens(count) {
  const [size, unit] = count >= 999_500 ? [1e6, "M"] : count >= 1e3 ? [1e3, "k"] : [1, ""];
  const value = count / size;
  return `${Number(value.toFixed(value < 100 ? 1 : 0))}${unit}`;
}

export const baseName = (path) => path.replace(/\/+$/, "").split("/").pop() || path;
