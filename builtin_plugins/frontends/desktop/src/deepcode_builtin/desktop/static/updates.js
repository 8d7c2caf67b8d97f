// The "Relaunch to update" banner.

import {
  ago,
  api,
  attempt,
  badge,
  confirm,
  dialog,
  fill,
  h,
  icon,
  iconButton,
  mark,
  menu,
  spinner,
  toast,
} from "./kit.js";
import { shell } from "./shell.js";
import { t } from "./texts.js";

const [SLOW, FAST, HOLD] = [60_000, 1_000, 500];

export function watchUpdates() {
  if (!shell.app.plugins.includes("updates")) return;
  const banner = h(".update", { role: "status", hidden: true });
  let [status, dismissed, relaunching, timer, drawn] = [{}, "", null, 0, ""];

  async function poll() {
    clearTimeout(timer);
    status = await api.get("updates").catch(() => status);
    draw();
    timer = setTimeout(poll, relaunching || ["downloading", "installing"].includes(status.state) ? FAST : SLOW);
  }

  async function relaunch(version = status.version) {
    const { sessions } = await api.get("sessions");
    if (sessions.some((session) => ["busy", "waiting"].includes(session.status))) {
      const text = t("A session is at work. Its turn will stop, and you can resume it afterwards.");
      if (!(await confirm({ title: t("Relaunch now?"), text, label: t("Relaunch") }))) return;
    }
    clearTimeout(timer);
    relaunching = version;
    draw();
    // The new version takes this address over, and its page may differ from this one.
    const forget = shell.on("connection", (state) => state === "open" && location.reload());
    timer = setTimeout(poll, FAST);
    try {
      await api.post("updates/relaunch", { version, session: shell.session?.id });
    } catch (error) {
      forget();
      relaunching = null;
      toast(error.message, "error");
      poll();
    }
  }

  async function chooseVersion() {
    const { versions } = await api.get("updates/versions");
    const row = ({ version, channel, published, mandatory }) =>
      h(
        "button.menu-item",
        { type: "button", disabled: version === status.current, onclick: () => chooser.close(version) },
        h("strong", `v${version}`),
        channel !== "stable" && badge(channel),
        mandatory && badge(t("security"), "red"),
        h("span.grow"),
        h("span.faint", version === status.current ? t("Running now") : published && ago(published)),
      );
    const chooser = dialog({ title: t("Install another version"), body: h("div", versions.map(row)) });
    const version = await chooser.closed;
    if (version) await relaunch(version);
  }

  function draw() {
    const { state, version, mandatory, progress = 0 } = status;
    const offered =
      ["available", "ready", "installed", "installing"].includes(state) || (state === "downloading" && mandatory);
    banner.hidden = !relaunching && (!offered || (dismissed === version && !mandatory));
    banner.classList.toggle("mandatory", Boolean(mandatory));
    const busy = Boolean(relaunching) || state === "downloading" || state === "installing";
    const doing =
      state === "downloading" ? t("Downloading… {percent}%", { percent: Math.round(progress * 100) }) : t("Updating…");
    const title = busy ? doing : t("Relaunch to update");
    const note = `v${relaunching ?? version}${mandatory ? ` · ${t("Required security update")}` : ""}`;
    if (drawn === title + note) return;
    drawn = title + note;
    let [hold, held] = [0, false];
    const others = () =>
      menu(main, [{ label: t("Install other version…"), icon: "history", run: chooseVersion }], { align: "end" });
    const main = h(
      "button",
      {
        disabled: busy,
        onclick: () => held || attempt(() => relaunch()),
        onpointerdown: ({ button }) => {
          held = false;
          hold = button
            ? 0
            : setTimeout(() => {
                held = true;
                others();
              }, HOLD);
        },
        onpointerup: () => clearTimeout(hold),
        onpointerleave: () => clearTimeout(hold),
        onkeydown: () => (held = false),
        oncontextmenu: (event) => {
          event.preventDefault();
          others();
        },
      },
      mark(),
      h("span.grow", h("strong", title), h("small", note)),
      busy ? spinner() : icon("arrowRight"),
    );
    fill(
      banner,
      main,
      !mandatory &&
        !busy &&
        iconButton("close", t("Not now"), () => {
          dismissed = version;
          draw();
        }),
    );
  }

  shell.addBanner(banner);
  shell.addAction({ name: "relaunch", run: relaunch });
  shell.addAction({ name: "checkUpdates", run: poll });
  shell.addAction({ name: "chooseVersion", run: chooseVersion });
  poll();
}
