// The running version, the update that waits, and how updates arrive.

import { ago, api, attempt, badge, button, dialog, empty, h, mark, spinner, toast } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { Form } from "./form.js";
import { group, line, refill, warning } from "./parts.js";

const POLL_MILLISECONDS = 1_000;

export async function updates(page) {
  const { shell, signal } = page;
  const first = await api.get("updates").catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  if (!first) return empty("download", `DeepCode ${shell.app.version}`, t("The updates plugin is disabled."));
  const form = await Form.open(page, false);
  const card = h(".card.settings-version");
  let timer;

  async function act(path, data) {
    for (const each of card.querySelectorAll("button")) each.disabled = true;
    const done = await attempt(() => api.post(path, data));
    if (done && path.endsWith("relaunch")) return toast(t("DeepCode is starting again…"));
    return poll();
  }
  const poll = () => signal.aborted || attempt(async () => draw(await api.get("updates")));
  const relaunch = (version) => act("updates/relaunch", { version, session: shell.session?.id });

  function draw(status) {
    const { state, version, checked, problem } = status;
    const working = ["downloading", "installing"].includes(state);
    const words = {
      off: t("Updates are off."),
      current: checked ? t("Up to date. Checked {when}.", { when: ago(checked) }) : t("Not checked yet."),
      downloading: t("Downloading {version}: {share}%", { version, share: Math.round(status.progress * 100) }),
      installing: t("Installing {version}…", { version }),
    };
    const waiting = button(t("Relaunch to update"), () => relaunch(), { kind: "primary" });
    const control = working ? spinner() : state in words ? button(t("Check now"), () => act("updates/check")) : waiting;
    const title = [`DeepCode ${status.current}`, status.mandatory && badge(t("Security update"), "red")];
    refill(card, mark(), line(title, words[state] ?? t("Version {version} is available.", { version }), control, problem && warning(problem)));
    clearTimeout(timer);
    if (working) timer = setTimeout(poll, POLL_MILLISECONDS);
  }

  async function other() {
    const { versions } = await api.get("updates/versions");
    if (!versions.length) return toast(t("No other version has been released."));
    const option = ({ version, channel, published }, place) =>
      h(
        "label.option-row",
        h("input", { type: "radio", name: "version", value: version, checked: place === 0 }),
        h("strong.grow", version, " ", channel !== "stable" && badge(channel, "purple")),
        published && h("small", ago(published)),
      );
    const body = h(".option-rows", versions.map(option));
    const actions = [{ label: t("Cancel") }, { label: t("Install and relaunch"), run: () => body.querySelector(":checked").value }];
    const version = await dialog({ title: t("Install another version"), body, actions }).closed;
    if (version) await relaunch(version);
  }

  draw(first);
  const channels = Object.entries({ stable: t("Stable"), beta: t("Beta"), nightly: t("Nightly") }).map(([value, label]) => ({ value, label }));
  return [
    card,
    group(
      null,
      form.row("update.channel", t("Channel"), null, { options: channels }),
      form.row("update.autoDownload", t("Download in the background")),
      form.row("update.autoInstallOnQuit", t("Install when DeepCode quits")),
      form.row("update.checkIntervalHours", t("Hours between checks")),
      form.row("update.repository", t("Repository"), t("The GitHub repository whose signed releases are used."), { placeholder: "owner/name" }),
      line(t("Install another version"), t("An older one too."), button(t("Choose…"), () => attempt(other))),
    ),
    form.footer(),
  ];
}
