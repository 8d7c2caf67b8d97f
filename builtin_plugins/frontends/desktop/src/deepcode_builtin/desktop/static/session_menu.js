// What can be done with a session: rename, copy, export, hand to a terminal, delete.

import { api, ask, confirm, copy, dialog, h } from "./kit.js";
import { withoutUploadFolders } from "./places.js";
import { fork } from "./sessions.js";
import { t } from "./texts.js";

export const titleOf = (session) => withoutUploadFolders(session.title || session.prompt || t("New session"));

export function sessionMenu(session) {
  const path = `sessions/${session.id}`;
  const download = (format) => async () => {
    // A link alone would save an error as if it were the session.
    const { sessions } = await api.get("sessions", { folder: session.folder, limit: 2_000 });
    if (!sessions.some(({ id }) => id === session.id)) throw new Error(t("There is nothing to export yet."));
    h("a", { href: api.url(`${path}/export`, { format }), download: true }).click();
  };
  async function rename() {
    const title = await ask({ title: t("Rename session"), value: session.title });
    if (title) await api.patch(path, { title });
  }
  async function release() {
    const { command } = await api.post(`${path}/release`);
    const body = [h("p.soft", t("The session is free now. Run this in a terminal:")), h("pre.output.plain", command)];
    const { closed } = dialog({
      title: t("Continue in a terminal"),
      body,
      actions: [{ label: t("Copy"), value: true }],
    });
    if (await closed) setTimeout(copy, 0, command);
  }
  async function remove() {
    const text = t("“{title}” and its checkpoints will be deleted for good. Your files stay as they are.", {
      title: titleOf(session),
    });
    if (await confirm({ title: t("Delete this session?"), text, label: t("Delete"), danger: true }))
      await api.delete(path);
  }
  return [
    { label: t("Rename…"), icon: "edit", run: rename },
    { label: t("Duplicate"), icon: "branch", run: () => fork(session.id) },
    { label: t("Continue in a terminal"), icon: "terminal", run: release },
    "-",
    { label: t("Export as Markdown"), icon: "download", run: download("md") },
    { label: t("Export as JSON Lines"), icon: "code", run: download("jsonl") },
    "-",
    { label: t("Delete…"), icon: "trash", danger: true, run: remove },
  ];
}
