// The History view: each version of a file in this session, and the way back to it.

import { ago, attempt, badge, empty, h, iconButton } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { rewind } from "./rewind.js";

export const versionName = (versions, point) => t("Version {n}", { n: versions.findIndex((each) => each.point === point) + 1 });
export const toolName = ({ tool }) => (tool === "rewind" ? t("Rewind") : tool);
export const untouched = () => empty("history", t("No changes yet"), t("What the agent does to this file in this session shows here."));

export function historyOf(tab, versions) {
  function row(version) {
    const { point, time, prompt, tool } = version;
    const name = versionName(versions, point);
    const show = (view) => () => tab.turnTo(view, { point }).show();
    const moment = new Date(time * 1000);
    const when = h("time.faint", { datetime: moment.toISOString(), title: moment.toLocaleString(document.documentElement.lang) }, ago(time));
    const about = h(
      "button.version-about",
      { type: "button", title: t("Show this change"), onclick: show("diff") },
      h("span.row", h("strong", name), badge(toolName(version), tool === "rewind" && "purple"), when),
      prompt && tool !== "rewind" && h("span.clip.soft", prompt),
    );
    const back = iconButton("rewind", t("Rewind to before {name}", { name }), () => attempt(() => rewind(tab, version, name)));
    return h("li.version", about, iconButton("eye", t("Show {name}", { name }), show("source")), back);
  }
  const start = h("li.version.start", h("span.faint", t("Start of the session")));
  const draw = () => (versions.length ? h("ol.versions", versions.toReversed().map(row), start) : untouched());
  return { key: [versions, Math.floor(Date.now() / 60_000)], draw };
}
