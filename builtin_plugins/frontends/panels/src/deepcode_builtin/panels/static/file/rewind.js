// Asks how far back to go from a version in the History, and has the session do it.

import { api, dialog, fill, h, icon, toast } from "../../desktop/kit.js";
import { t } from "../texts.js";

const MAX_NAMED = 8;

const wording = () => ({
  file: [t("Restore this file"), t("Only this file goes back, to just before this change.")],
  both: [t("Restore the code and the conversation"), t("Both go back to just before your message.")],
  code: [t("Restore the code"), t("Every file goes back. The conversation stays.")],
  conversation: [t("Restore the conversation"), t("The files stay as they are.")],
  "summarise-from": [t("Summarise from here"), t("This message and all after it become a summary.")],
  "summarise-to": [t("Summarise up to here"), t("All before this message becomes a summary.")],
});

export async function rewind(tab, { point, prompt }, name) {
  const { file, turn } = await tab.get("/restore", { point });
  const ways = [...(file.length ? ["file"] : []), ...(turn?.actions ?? [])];
  if (!ways.length) return toast(t("The file is already as it was then."));
  let chosen = ways[0];
  const overwrite = h("input", { type: "checkbox" });
  const effects = h(".rewind-effects", { "aria-live": "polite" });

  function choose(way) {
    const changes = way === "file" ? file : ["both", "code"].includes(way) ? turn.changes : [];
    const flagged = changes.filter((change) => change.conflict || change.obstacle);
    const named = changes.filter((change) => !flagged.includes(change)).map((change) => change.label);
    const more = named.length > MAX_NAMED ? ` +${named.length - MAX_NAMED}` : "";
    const warnings = flagged.map(({ label, conflict, obstacle }) => `${label}: ${obstacle || conflict}`);
    if (changes.length && way !== "file") warnings.push(...turn.gaps);
    [chosen, overwrite.checked] = [way, false];
    fill(
      effects,
      named.length > 0 && h("p", icon("file"), h("span", named.slice(0, MAX_NAMED).join(", "), more)),
      warnings.map((text) => h("p.warning", icon("warning"), h("span", text))),
      flagged.some((change) => !change.obstacle) && h("label.row", overwrite, t("Restore the flagged files too")),
    );
  }

  function option(way) {
    const [label, about] = wording()[way];
    const radio = h("input", { type: "radio", name: "way", checked: way === chosen, onchange: () => choose(way) });
    return h("label.option-row", radio, h("span", h("strong", label), h("small", about)));
  }

  async function run() {
    if (chosen === "file") return api.post(tab.route("/restore"), { path: tab.path, point, overwrite: overwrite.checked });
    await tab.shell.send({ type: "Submit", text: `/rewind ${turn.id} ${chosen}${overwrite.checked ? " --force" : ""}` });
  }

  choose(chosen);
  const body = [turn && prompt && h("blockquote.rewind-prompt", prompt), h(".option-rows", ways.map(option)), effects];
  const actions = [{ label: t("Cancel") }, { label: t("Rewind"), run }];
  const outcome = await dialog({ title: t("Rewind to before {name}", { name }), body, actions }).closed;
  if (outcome?.report) toast(outcome.report, outcome.done ? "success" : "warning");
  return tab.show();
}
