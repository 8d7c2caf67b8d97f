// The sections that hold plain settings.

import { attempt, h, language, segmented } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { Form } from "./form.js";
import { keyLine } from "./key.js";
import { group, line, noMatch, prose, searchable } from "./parts.js";

const named = (labels) => ({ options: Object.entries(labels).map(([value, label]) => ({ value, label })) });
const search = {};

export async function general(page) {
  const { shell } = page;
  const form = await Form.open(page, false);
  const themes = [
    { value: "dark", label: t("Dark"), icon: "moon" },
    { value: "light", label: t("Light"), icon: "sun" },
    { value: "system", label: t("System") },
  ];
  const languages = named({ en: "English", zh_CN: "简体中文" }).options;
  return [
    group(
      t("Appearance"),
      line(t("Theme"), null, segmented(themes, shell.theme, (theme) => shell.setTheme(theme))),
      line(t("Language"), t("For the app, the terminal and the agent's answers."), segmented(languages, language(), (code) => attempt(() => shell.setLanguage(code)))),
      form.row("currency", t("Currency"), t("How costs are shown."), named({ auto: t("Automatic"), USD: "USD", CNY: "CNY" })),
    ),
    group(
      t("Sessions"),
      form.row("autoCompactEnabled", t("Compact automatically"), t("Summarise older messages when the context fills up.")),
      form.row("autoMemoryEnabled", t("Memory"), t("Let the agent keep notes on a project between sessions.")),
      form.row("checkpoints.enabled", t("Checkpoints"), t("Record changes to files, for History and rewinding.")),
      form.row("cleanupPeriodDays", t("Days to keep a session"), t("Older ones are deleted, with their checkpoints.")),
    ),
    group(
      t("Privacy"),
      form.row("offline", t("No background requests"), t("No checks for updates or revoked plugins. There is never any telemetry.")),
      form.row("compat.claude", t("Read Claude Code's files"), t("Use its settings, skills and servers where they are. They are never written.")),
    ),
    form.footer(),
  ];
}

export async function model(page) {
  const form = await Form.open(page);
  const models = page.shell.app.models.map(({ value, name, provider }) => ({ value: provider === "deepseek" ? value.replace(/^deepseek:/, "") : value, label: name }));
  const efforts = named({ off: t("No thinking"), low: t("Low"), high: t("High"), max: t("Max") });
  return [
    group(t("Account"), keyLine(page), form.row("baseURL", t("API address"), t("Change it to use a relay."))),
    group(
      t("Defaults"),
      form.row("model", t("Model"), null, { options: [{ value: null, label: t("Default") }, ...models] }),
      form.row("effortLevel", t("Effort"), t("How long the model thinks before it answers."), efforts),
      form.row("outputStyle", t("Output style"), t("default, explanatory, learning, proactive, or one of your own.")),
    ),
    group(
      t("Spending limits"),
      form.row("budget.sessionUsd", t("Per session, in USD"), null, { placeholder: t("No limit") }),
      form.row("budget.dayUsd", t("Per day, in USD"), null, { placeholder: t("No limit") }),
      form.row("budget.sessionCny", t("Per session, in CNY"), null, { placeholder: t("No limit") }),
      form.row("budget.dayCny", t("Per day, in CNY"), null, { placeholder: t("No limit") }),
    ),
    form.footer(),
  ];
}

export async function permissions(page) {
  const form = await Form.open(page);
  const labels = {
    default: t("Ask"),
    acceptEdits: t("Auto-edit"),
    plan: t("Plan"),
    auto: t("Auto"),
    dontAsk: t("Don't ask"),
    bypassPermissions: t("Bypass"),
  };
  const described = new Map(page.shell.session?.modes?.map(({ name, description }) => [name, description]));
  const modes = form.states.find(({ key }) => key === "permissions.defaultMode")?.choices ?? [];
  const cautions = { bypassPermissions: t("In open and new sessions, the agent will change files and run commands without asking you.") };
  const options = modes.map((value) => ({ value, label: labels[value] ?? value, description: described.get(value), caution: cautions[value] }));
  return [
    group(null, form.row("permissions.defaultMode", t("Default mode"), t("For every session that has not chosen its own."), { options })),
    group(
      t("Rules"),
      form.row("permissions.allow", t("Allow"), t("These run without asking."), { placeholder: "Bash(npm test:*)" }),
      form.row("permissions.ask", t("Always ask"), t("These ask first, even if another rule allows them."), { placeholder: "Bash(git push:*)" }),
      form.row("permissions.deny", t("Deny"), t("These never run."), { placeholder: "Read(./.env)" }),
      form.row("permissions.additionalDirectories", t("More folders"), t("The agent may work in these as in the project."), { placeholder: "~/shared" }),
    ),
    group(
      t("Sandbox"),
      form.row("sandbox.enabled", t("Run commands in a sandbox"), t("It limits what the agent's commands can write and reach.")),
      form.row("sandbox.autoAllowBashIfSandboxed", t("Don't ask for sandboxed commands")),
      form.row("sandbox.network.allowedDomains", t("Allowed domains"), null, { placeholder: "*.example.com" }),
    ),
    form.footer(),
  ];
}

export async function everything(page) {
  const form = await Form.open(page);
  const draw = (matches) => {
    const found = form.states.filter(({ key, description }) => matches(key, description));
    return found.length ? group(null, found.map(({ key, description }) => form.row(key, h("code", key), prose(description)))) : noMatch();
  };
  return [searchable(search, t("Search the settings"), draw), form.footer()];
}
