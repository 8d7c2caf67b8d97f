// The installed plugins: their cards, their switches and their settings.

import { api, attempt, badge, button, confirm, dialog, empty, field, fill, h, icon, toast, toggle } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { plugin, pluginJob } from "./dialogue.js";
import { group, line, more, noMatch, prose, searchable, short, toolCount, warning } from "./parts.js";

const search = {};
// Without these there would be no page to turn them on again.
const ESSENTIAL = ["config", "desktop", "panels", "plugins", "web"];

export async function installed(page) {
  const { plugins, warnings } = await api.get("plugins", { folder: page.folder });
  function draw(matches) {
    const found = plugins.filter(({ name, description }) => matches(name, description));
    const [own, builtIn] = [false, true].map((kind) => found.filter(({ builtin }) => builtin === kind));
    const browse = button(t("Browse the marketplace"), () => page.shell.openPage("settings", "marketplace"));
    const none = !search.query && h(".card", empty("plugin", t("No plugins of your own yet"), t("A plugin adds tools, skills, commands or MCP servers."), browse));
    const summary = h("summary", icon("chevronRight"), t("Built in"), badge(builtIn.length));
    const ontoggle = ({ target }) => search.query || (search.open = target.open);
    const folded = h("details.settings-group", { open: Boolean(search.query || search.open), ontoggle }, summary, h(".card", builtIn.map((each) => card(page, each))));
    if (!found.length) return noMatch();
    return [own.length ? group(null, own.map((each) => card(page, each))) : none, builtIn.length > 0 && folded];
  }
  fill(page.tools, button(t("Install from…"), () => installFrom(page), { kind: "primary", icon: "plus" }));
  return [warnings.map(warning), searchable(search, t("Search the plugins"), draw)];
}

export function card(page, item, ...extra) {
  const { name, version, description, status, builtin, problem, signer, scope } = item;
  const id = item.id ?? name;
  const ours = !builtin && ["user", "project"].includes(scope);
  const flip = async (on) => {
    await attempt(() => plugin(page, on ? "enable" : "disable", "--", id));
    if (!scope && on) toast(t("It loads when DeepCode is started again."));
    await page.reload();
  };
  const remove = async () => {
    const text = t("Its settings are kept.");
    if (await confirm({ title: t("Uninstall {name}?", { name }), text, label: t("Uninstall"), danger: true })) {
      await pluginJob(page, t("Uninstall {name}", { name }), ["remove", "--scope", scope, "--", name]);
    }
  };
  const items = [
    { label: t("Configure"), icon: "sliders", run: () => configure(page, name, id) },
    ours && { label: t("Details"), icon: "info", run: () => pluginJob(page, name, ["show", "--", name], { report: true }) },
    ours && { label: t("Update"), icon: "refresh", run: () => pluginJob(page, t("Update {name}", { name }), ["update", "--scope", scope, "--", name]) },
    ours && "-",
    ours && { label: t("Uninstall"), icon: "trash", danger: true, run: remove },
  ];
  const troubles = { failed: t("Failed"), revoked: t("Revoked"), missing: t("Missing") };
  const title = [
    name,
    !builtin && h("span.faint", version),
    troubles[status] && badge(troubles[status], "red"),
    ours && (item.editable ? badge(t("Linked"), "purple") : signer ? badge([icon("shield"), t("Signed")], "green") : badge(t("Unsigned"))),
    item.trusted && badge(t("No sandbox"), "orange"),
  ];
  const facts = [...offersOf(item.offers), ours && short(page.shell, item.editable || item.source)].filter(Boolean).join(" · ");
  const about = [h(".settings-clamp", prose(description)), facts && h("small.clip", { title: facts }, facts), problem && h("p.problem", problem)];
  const power = toggle(name, status !== "disabled", flip);
  power.disabled = builtin && ESSENTIAL.includes(name);
  return line(title, about, [extra, power, more(name, items)]);
}

function offersOf(counts) {
  const forms = {
    tools: toolCount,
    skills: (n) => (n > 1 ? t("{n} skills", { n }) : t("1 skill")),
    commands: (n) => (n > 1 ? t("{n} commands", { n }) : t("1 command")),
    agents: (n) => (n > 1 ? t("{n} agents", { n }) : t("1 agent")),
    hooks: (n) => (n > 1 ? t("{n} hooks", { n }) : t("1 hook")),
    modes: (n) => (n > 1 ? t("{n} modes", { n }) : t("1 mode")),
    providers: (n) => (n > 1 ? t("{n} providers", { n }) : t("1 provider")),
    mcp: (n) => `${n} MCP`,
  };
  return Object.entries(forms).map(([kind, form]) => counts[kind] && form(counts[kind]));
}

/** Asks for one line, and resolves to it or to undefined. */
export function askFor({ title, name, hint, placeholder, label }) {
  const input = h("input.input.mono", { required: true, placeholder, spellcheck: false });
  return dialog({ title, body: field(name, input, hint), actions: [{ label: t("Cancel") }, { label, run: () => input.value.trim() }] }).closed;
}

async function installFrom(page) {
  const hint = t("A GitHub repository, a git URL, a package, a folder or an archive. You see what it may do before it is installed.");
  const source = await askFor({ title: t("Install a plugin"), name: t("Where from"), hint, placeholder: "gh:user/repo", label: t("Continue") });
  if (source) await pluginJob(page, t("Install {name}", { name: source }), ["install", "--", source]);
}

async function configure(page, name, id) {
  const { settings, rights } = JSON.parse(await plugin(page, "configure", "--json", "--", id));
  if (!settings.length && !rights.length) return toast(t("{name} has nothing to configure.", { name }));
  const inputs = settings.map(({ value }) => {
    const secret = value === "***";
    const plain = secret ? "" : (JSON.parse(value) ?? "");
    const text = typeof plain === "string" ? plain : value;
    return h("input.input.mono", { type: secret ? "password" : "text", value: text, placeholder: secret ? "••••••" : null, "data-was": text, spellcheck: false });
  });
  const changes = () => settings.flatMap(({ key }, at) => (inputs[at].value === inputs[at].dataset.was ? [] : `${key}=${inputs[at].value}`));
  const allowed = rights.length > 0 && h(".field", h("span.field-label", t("What it may do")), rights.map(({ description }) => h("p.row.soft", icon("shield"), description)));
  const body = [settings.map(({ key, description }, at) => field(key, inputs[at], description)), allowed];
  const actions = settings.length ? [{ label: t("Cancel") }, { label: t("Save"), run: () => plugin(page, "configure", "--", id, ...changes()) }] : [];
  if (await dialog({ title: t("Configure {name}", { name }), body, actions }).closed) toast(t("Saved {name}", { name }), "success");
}
