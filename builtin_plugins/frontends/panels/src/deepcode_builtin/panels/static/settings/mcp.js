// The MCP servers of the session on show: their state, what they offer, and their switches.

import { api, attempt, badge, button, confirm, dialog, empty, field, fill, h, segmented, spinner, toggle } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { converse } from "./dialogue.js";
import { addServer } from "./mcp_entry.js";
import { group, line, more, refill, toolCount } from "./parts.js";

const POLL_MILLISECONDS = 1_000;
const route = (shell) => `sessions/${shell.session.id}/mcp`;
const statusOf = ({ status }) =>
  ({
    connected: [t("Connected"), "green"],
    pending: [t("Connecting"), "blue"],
    "needs-auth": [t("Needs sign-in"), "yellow"],
    failed: [t("Failed"), "red"],
    disabled: [t("Off")],
  })[status];
const scopeOf = ({ scope }) =>
  ({ user: t("All projects"), project: t("Project, shared"), local: t("Project, only me"), plugin: t("Plugin") })[scope] ?? t("This session");

export async function mcp({ shell, tools, signal }) {
  if (!shell.session) await new Promise((resolve) => signal.addEventListener("abort", shell.on("session", resolve)));
  const list = h(".settings-content");
  let [drawn, timer] = ["", 0];

  async function load() {
    const { servers } = await api.get(route(shell));
    clearTimeout(timer);
    if (!signal.aborted) timer = setTimeout(() => load().catch(() => {}), POLL_MILLISECONDS);
    if (drawn === (drawn = JSON.stringify(servers))) return;
    const about = t("A server gives the agent more tools, such as your database or your issue tracker.");
    refill(list, servers.length ? group(null, servers.map(row)) : empty("plug", t("No MCP servers yet"), about));
  }

  async function act(action, name) {
    await attempt(() => api.post(route(shell), { action, name }));
    drawn = "";
    await attempt(load);
  }

  function row(server) {
    const { name, status, target, problem, transport } = server;
    const [on, remote] = [status !== "disabled", ["http", "sse"].includes(transport)];
    const remove = async () => {
      const text = t("Its entry is deleted from the file that has it.");
      if (await confirm({ title: t("Remove {name}?", { name }), text, label: t("Remove"), danger: true })) await act("remove", name);
    };
    const items = [
      { label: t("Tools and log"), icon: "eye", run: () => details(shell, name) },
      on && { label: t("Reconnect"), icon: "refresh", run: () => act("reconnect", name) },
      on && remote && { label: t("Sign in"), icon: "key", run: () => signIn(shell, name) },
      on && remote && { label: t("Sign out"), icon: "lock", run: () => act("logout", name) },
      ...(["user", "project", "local"].includes(server.scope) ? ["-", { label: t("Remove"), icon: "trash", danger: true, run: remove }] : []),
    ];
    const controls = [
      status === "needs-auth" && button(t("Sign in"), () => attempt(() => signIn(shell, name)), { kind: "primary small" }),
      server.tools.length > 0 && button(toolCount(server.tools.length), () => attempt(() => details(shell, name)), { kind: "ghost small" }),
      toggle(t("Use {name} in this project", { name }), on, (next) => act(next ? "enable" : "disable", name)),
      more(name, items),
    ];
    const about = [h(".clip", { title: target }, scopeOf(server), target && [" · ", h("code", target)]), status !== "needs-auth" && problem && h("p", { class: on && "problem" }, problem)];
    return line([name, badge(...statusOf(server))], about, controls);
  }

  await load();
  fill(tools, button(t("Add a server"), () => attempt(() => addServer(route(shell)).then(load)), { kind: "primary", icon: "plus" }));
  return list;
}

/** The items of the composer's Connectors menu. */
export async function connectors(shell) {
  const { servers } = await api.get(route(shell));
  const item = ({ name, status }) => {
    const act = (action) => () => api.post(route(shell), { action, name });
    const whenOn = [
      status === "needs-auth" && { label: t("Sign in"), run: () => signIn(shell, name) },
      { label: t("Reconnect"), run: act("reconnect") },
      { label: t("Tools and log"), run: () => details(shell, name) },
      { label: t("Turn off in this project"), run: act("disable") },
    ];
    const items = () => (status === "disabled" ? [{ label: t("Turn on"), run: act("enable") }] : whenOn);
    return { label: name, description: statusOf({ status })[0], icon: "plug", items };
  };
  const manage = { label: t("Manage servers…"), icon: "settings", run: () => shell.openPage("settings", "mcp") };
  return [...servers.map(item), servers.length > 0 && "-", manage];
}

async function details(shell, name) {
  const { offers, log } = await api.get(route(shell), { name });
  const content = h("div");
  const kinds = { prompt: t("Prompt"), resource: t("Resource") };
  const offer = ({ kind, name: title, description }) => line([h("code", title), kinds[kind] && badge(kinds[kind])], h(".settings-clamp", description));
  const views = {
    offers: () => (offers.length ? group(null, offers.map(offer)) : empty("plug", t("It offers nothing now"))),
    log: () => (log.length ? h("pre.settings-output", log.join("\n")) : empty("terminal", t("It has logged nothing"))),
  };
  const show = (view) => fill(content, views[view]());
  const first = offers.length ? "offers" : "log";
  show(first);
  const tabs = segmented([{ value: "offers", label: t("Tools") }, { value: "log", label: t("Log") }], first, show);
  dialog({ title: name, body: [h("div", tabs), content], wide: true });
}

async function signIn(shell, name) {
  const stop = new AbortController();
  const title = t("Sign in to {name}", { name });
  let shown;
  const wait = () => {
    shown = dialog({ title, body: h(".row.soft", spinner(), t("Working…")) });
    shown.closed.then((passed) => passed || stop.abort());
  };
  async function ask({ question }) {
    const parts = question.split("\n\n").map((part) => (/^https?:\/\/\S+$/.test(part) ? h("a.clip", { href: part, target: "_blank", rel: "noreferrer" }, part) : h("p", part)));
    const input = h("input.input", { required: true, spellcheck: false });
    const actions = [{ label: t("Cancel") }, { label: t("Continue"), run: () => input.value }];
    shown.close(true);
    shown = dialog({ title, body: [parts, field(t("Address"), input)], actions, wide: true });
    const pasted = await shown.closed;
    if (typeof pasted === "string") wait();
    else stop.abort();
    return pasted;
  }
  wait();
  await converse("mcp/login", { session: shell.session.id, name }, { ask, signal: stop.signal }).finally(() => shown.close(true));
}
