// The running version, the update that waits, and how updates arrive.

import { ago, api, attempt, badge, button, empty, h, mark, spinner } from "../../desktop/kit.js";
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

  async function act(work) {
    for (const each of card.querySelectorAll("button")) each.disabled = true;
    await attempt(work);
    shell.run("checkUpdates");
    return poll();
  }
  const poll = () => signal.aborted || api.get("updates").then(draw, () => {});

  function draw(status) {
    const { state, version, checked, problem } = status;
    const working = ["downloading", "installing"].includes(state);
    const words = {
      off: problem,
      current: checked ? t("Up to date. Checked {when}.", { when: ago(checked) }) : t("Not checked yet."),
      downloading: t("Downloading {version}: {share}%", { version, share: Math.round(status.progress * 100) }),
      installing: t("Installing {version}…", { version }),
    };
    const waiting = button(t("Relaunch to update"), () => act(() => shell.run("relaunch", version)), { kind: "primary" });
    const control = working ? spinner() : state in words ? button(t("Check now"), () => act(() => api.post("updates/check"))) : waiting;
    const title = [`DeepCode ${status.current}`, status.mandatory && badge(t("Security update"), "red")];
    refill(card, mark(), line(title, words[state] ?? t("Version {version} is available.", { version }), control, state !== "off" && problem && warning(problem)));
    clearTimeout(timer);
    if (working) timer = setTimeout(poll, POLL_MILLISECONDS);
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
      line(t("Install another version"), t("An older one too."), button(t("Choose…"), () => shell.run("chooseVersion"))),
    ),
    form.footer(),
  ];
}
