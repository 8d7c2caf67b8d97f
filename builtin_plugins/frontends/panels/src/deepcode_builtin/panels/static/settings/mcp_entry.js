// The dialog that adds an MCP server.

import { api, dialog, field, fill, h, segmented } from "../../desktop/kit.js";
import { t } from "../texts.js";

const input = (placeholder, tag = "input", more = {}) => h(`${tag}.input.mono`, { placeholder, spellcheck: false, required: tag === "input", ...more });

export function addServer(route) {
  const name = h("input.input", { required: true, placeholder: "github", spellcheck: false });
  const [command, variables] = [input("uvx my-mcp-server --flag"), input("API_TOKEN=…", "textarea")];
  const [url, headers] = [input("https://example.com/mcp"), input("Authorization: Bearer …", "textarea")];
  const json = input('{"command": "…", "args": []}', "textarea", { rows: 7, required: true });
  const kinds = {
    command: {
      fields: [field(t("Command"), command, t("It runs on this computer, with all your rights.")), field(t("Variables"), variables, t("Optional. One a line."))],
      given: () => ({ command: command.value, entry: pairs("env", variables.value, "=") }),
    },
    url: {
      fields: [field(t("Address"), url), field(t("Headers"), headers, t("Optional. One a line."))],
      given: () => ({ entry: { url: url.value.trim(), ...pairs("headers", headers.value, ":") } }),
    },
    json: { fields: field(t("Entry"), json, t("As in .mcp.json.")), given: () => ({ entry: json.value }) },
  };
  const fields = h(".stack");
  let [kind, scope] = ["command", "local"];
  const show = (next) => fill(fields, kinds[(kind = next)].fields);
  show(kind);
  const ways = [
    { value: "command", label: t("Command") },
    { value: "url", label: "URL" },
    { value: "json", label: "JSON" },
  ];
  const scopes = [
    { value: "local", label: t("Project, only me") },
    { value: "project", label: t("Project, shared") },
    { value: "user", label: t("All projects") },
  ];
  const where = h(".field", h("span.field-label", t("Use it in")), h("div", segmented(scopes, scope, (next) => (scope = next))));
  const run = () => api.post(route, { action: "add", name: name.value.trim(), scope, ...kinds[kind].given() });
  const body = [field(t("Name"), name), h("div", segmented(ways, kind, show)), fields, where];
  return dialog({ title: t("Add an MCP server"), body, actions: [{ label: t("Cancel") }, { label: t("Add"), run }] }).closed;
}

function pairs(key, text, sign) {
  const lines = text.split("\n").filter((line) => line.trim());
  const entries = lines.map((line) => {
    const at = line.indexOf(sign);
    if (at < 1) throw new Error(t("Write each line as NAME{sign}value.", { sign }));
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  });
  return entries.length ? { [key]: Object.fromEntries(entries) } : {};
}
