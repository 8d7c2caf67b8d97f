// For authors: start a plugin, check its folder, and link it so that edits count.

import { api, button, h } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { pluginJob } from "./dialogue.js";
import { group, line } from "./parts.js";
import { card } from "./plugins.js";

const typed = { folder: "" };

export async function develop(page) {
  const linked = (await api.get("plugins", { folder: page.folder })).plugins.filter(({ editable }) => editable);
  const check = (path) => pluginJob(page, t("Check {name}", { name: path }), ["validate", "--", path], { report: true });
  const oninput = () => (typed.folder = folder.value);
  const folder = h("input.input.mono.grow", { required: true, value: typed.folder, placeholder: "./my-plugin", "aria-label": t("Folder"), spellcheck: false, oninput });
  const name = h("input.input.mono.grow", { required: true, placeholder: "my-tools", "aria-label": t("Name"), spellcheck: false });
  const form = (run, ...controls) => h("form.row", { onsubmit: (event) => (event.preventDefault(), run()) }, controls);

  const link = () => pluginJob(page, t("Link {name}", { name: folder.value }), ["install", "--editable", "--", folder.value.trim()]);
  async function create() {
    const place = `./${name.value.trim()}`;
    if (!(await pluginJob(page, t("Start a new plugin"), ["new", "--dir", place, "--", name.value.trim()], { report: true }))) return;
    typed.folder = place;
    await page.reload();
  }
  const choose = async () => (typed.folder = folder.value = (await api.post("folders/choose")).path ?? folder.value);

  const linking = form(
    link,
    folder,
    page.shell.app.native && button(t("Choose…"), choose),
    button(t("Check"), () => folder.reportValidity() && check(folder.value.trim())),
    button(t("Link"), null, { kind: "primary", type: "submit" }),
  );
  const checker = ({ editable }) => button(t("Check"), () => check(editable), { kind: "small" });
  return [
    group(
      null,
      line(t("Link a folder"), t("DeepCode loads the plugin from where it is, so your edits count without installing it again."), null, linking),
      line(t("Start a new plugin"), t("Makes a folder in this project, with a tool, its test and a workflow that publishes it."), null, form(create, name, button(t("Create"), null, { type: "submit" }))),
    ),
    linked.length > 0 && group(t("Linked"), linked.map((each) => card(page, each, checker(each)))),
  ];
}
