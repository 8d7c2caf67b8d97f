// The words for models, efforts, modes and money.

import { t } from "./texts.js";

export function modelNote({ name, provider, images }) {
  if (provider !== "deepseek") return provider;
  if (name.endsWith("-pro")) return t("For the hardest problems");
  return images ? t("Fast and cheap, and sees images") : t("Fast and cheap");
}

export function effortLook(effort) {
  const looks = {
    off: [t("No thinking"), t("Answers at once")],
    low: [t("Low"), t("A little thought")],
    high: [t("High"), t("Right for most work")],
    max: [t("Max"), t("Thinks longest")],
  };
  const [label, description] = looks[effort] ?? [effort];
  return { label, description };
}

export function modeLook(mode) {
  const looks = {
    default: [t("Ask"), "", "shield"],
    acceptEdits: [t("Auto-edit"), "blue", "edit"],
    plan: [t("Plan mode"), "purple", "plan"],
    auto: [t("Auto"), "green", "spark"],
    dontAsk: [t("Don't ask"), "yellow", "lock"],
    bypassPermissions: [t("Bypass"), "orange", "warning"],
  };
  const [label, tone, icon] = Object.hasOwn(looks, mode) ? looks[mode] : [mode, "", "sliders"];
  return { label, tone, icon };
}

export function balanceText(balance) {
  const signs = { CNY: "¥", USD: "$" };
  const amounts = Object.entries(balance?.amounts ?? {}).map(
    ([code, amount]) => `${signs[code] ?? `${code} `}${amount.toFixed(2)}`,
  );
  return amounts.length ? t("Balance {amount}", { amount: amounts.join(" + ") }) : "";
}
