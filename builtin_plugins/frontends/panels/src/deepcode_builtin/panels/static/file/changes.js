// The Diff view: one change to a file, or all of the session's.

import { button, diffStats, diffView, empty, h, icon, iconButton, menu } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { toolName, untouched, versionName } from "./history.js";

export async function diffOf(tab, versions) {
  if (!versions.length) return { key: "none", draw: untouched };
  const whole = tab.point === "all";
  const point = whole ? null : (tab.point ?? versions.at(-1).point);
  const { diff, binary } = await tab.get("/diff", { point });
  const go = (to) => () => tab.turnTo("diff", { point: to }).show();
  const choices = [
    { label: t("Whole session"), checked: whole, run: go("all") },
    "-",
    ...versions.toReversed().map((version) => ({
      label: `${versionName(versions, version.point)} · ${toolName(version)}`,
      description: version.prompt,
      checked: version.point === point,
      run: go(version.point),
    })),
  ];
  const name = whole ? t("Whole session") : tab.point === null ? t("Latest change") : versionName(versions, point);
  const choose = button([h("span.clip", name), icon("chevronDown")], () => menu(choose, choices, { align: "end" }), { kind: "ghost small" });
  const [other, label] = tab.split ? ["inline", t("Show inline")] : ["split", t("Show side by side")];
  const draw = () => {
    if (diff) return diffView(diff, { split: tab.split, path: tab.path });
    return empty("diff", binary ? t("This is not a text file") : t("The text is the same"));
  };
  const tools = [choose, iconButton(other, label, () => tab.toggleSplit(), { keys: "Mod+\\" })];
  return { key: [diff, name, tab.split, versions.length], tools, facts: diff ? [diffStats(diff)] : [], draw };
}
