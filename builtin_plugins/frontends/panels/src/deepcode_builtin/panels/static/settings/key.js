// The DeepSeek key: where it comes from, and checking, replacing and removing it.

import { api, attempt, badge, button, confirm, dialog, field, h, toast } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { line, more, short } from "./parts.js";

export function keyLine({ shell, reload }) {
  const { source, problem } = shell.app.key;
  const refresh = async () => {
    shell.app.key = (await api.get("app")).key;
    await reload();
  };

  async function check(key) {
    const { balance } = await api.post("key/check", { key });
    const left = Object.entries(balance?.amounts ?? {}).map(([currency, amount]) => `${amount.toFixed(2)} ${currency}`);
    if (balance && !balance.available) return [t("The key works, but the balance is used up."), "warning"];
    return [left.length ? t("The key works. Balance: {left}", { left: left.join(", ") }) : t("The key works."), "success"];
  }

  async function replace() {
    const input = h("input.input", { type: "password", required: true, autocomplete: "off", placeholder: "sk-…" });
    const link = h("a", { href: shell.app.keys_page, target: "_blank", rel: "noreferrer" }, t("Get a key from DeepSeek"));
    async function run() {
      // Only a refusal stops it: a key can be saved where the service is out of reach.
      const verdict = await check(input.value).catch((error) => {
        if (error.code === "bad_key") throw error;
        return [t("The key is saved, but could not be checked. {reason}", { reason: error.message }), "warning"];
      });
      await api.put("key", { key: input.value });
      return verdict;
    }
    const actions = [{ label: t("Cancel") }, { label: t("Check and save"), run }];
    const verdict = await dialog({ title: t("DeepSeek API key"), body: field(t("Key"), input, link), actions }).closed;
    if (verdict) toast(...verdict), await refresh();
  }

  async function remove() {
    const text = t("The terminal uses the same key, and loses it too.");
    if (!(await confirm({ title: t("Remove the saved key?"), text, label: t("Remove"), danger: true }))) return;
    const { deleted } = await api.delete("key");
    toast(deleted ? t("The saved key is removed.") : t("No key is saved. This one comes from {source}.", { source }));
    await refresh();
  }

  const controls = source
    ? [
        button(t("Check"), () => attempt(async () => toast(...(await check())))),
        button(t("Change"), () => attempt(replace)),
        more(t("DeepSeek API key"), [{ label: t("Remove the saved key"), icon: "trash", danger: true, run: remove }]),
      ]
    : button(t("Add a key"), () => attempt(replace), { kind: "primary" });
  return line([t("DeepSeek API key"), !source && badge(t("Not set"), "yellow")], source ? t("From {origin}", { origin: short(shell, source) }) : problem, controls);
}
