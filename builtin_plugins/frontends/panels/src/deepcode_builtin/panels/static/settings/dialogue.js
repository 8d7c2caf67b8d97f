// Runs work on the server that may ask the user something, and shows how far it has come.

import { dialog, h, spinner, toast } from "../../desktop/kit.js";
import { socketUrl } from "../library.js";
import { t } from "../texts.js";

/** Resolves to the result. `ask` resolves to an answer, and `signal` stops the work. */
export function converse(path, request, { ask, notice, signal } = {}) {
  const socket = new WebSocket(socketUrl(path));
  signal?.addEventListener("abort", () => socket.close());
  return new Promise((resolve, reject) => {
    socket.onopen = () => socket.send(JSON.stringify(request));
    socket.onclose = () => (signal?.aborted ? resolve() : reject(new Error(t("The connection to DeepCode was lost."))));
    socket.onmessage = async ({ data }) => {
      const message = JSON.parse(data);
      if ("result" in message) resolve(message.result);
      else if ("error" in message) reject(new Error(message.error));
      else if ("notice" in message) notice?.(message.notice);
      else {
        const answer = (await ask?.(message)) ?? null;
        if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(answer));
      }
    };
  });
}

/** `deepcode plugin WORDS…`, for a command that asks nothing. */
export const plugin = ({ folder }, ...words) => converse("plugins/run", { folder, words });

/** The same with a dialog that shows its progress and its questions. Resolves to whether it worked. */
export async function pluginJob(page, title, words, { report = false } = {}) {
  const stop = new AbortController();
  const status = h("span.grow.plain", t("Working…"));
  const progress = dialog({ title, body: h(".row.soft", { role: "status" }, spinner(), status), actions: [{ label: t("Cancel"), kind: "plain" }] });
  progress.closed.then(() => stop.abort());
  const notices = [];
  let [question, declined] = [null, false];

  async function ask({ question: text, facts }) {
    // The last action is the one that Enter takes, so that one must not be the consent.
    const actions = [{ label: t("Yes, go ahead"), kind: "primary", value: true }, { label: t("No"), kind: "plain" }];
    question = dialog({ title: text, body: factsOf(facts), actions, wide: true });
    question.element.classList.add("settings-consent");
    progress.element.classList.add("settings-behind");
    declined = (await question.closed) !== true;
    progress.element.classList.remove("settings-behind");
    return !declined;
  }

  const notice = (text) => notices.push((status.textContent = text));
  const outcome = await converse("plugins/run", { folder: page.folder, words }, { ask, notice, signal: stop.signal }).catch((error) => error);
  question?.close();
  progress.close();
  const failed = outcome instanceof Error;
  const text = failed ? outcome.message : outcome;
  if (failed ? !declined : text && (report || text.includes("\n"))) {
    const body = h("pre.settings-output", { class: failed && "problem" }, [...(report ? notices : []), text].join("\n"));
    dialog({ title, body, actions: [{ label: t("Close") }], wide: true });
  } else if (text) {
    toast(text, failed ? "info" : "success");
  }
  await page.reload();
  return !failed && outcome !== undefined;
}

/** The installer's table has one row a line, with two spaces or more after the label. */
function factsOf(text) {
  const rows = text.split("\n").map((row) => /^(\S.*?)? {2,}(.*)$/.exec(row)?.slice(1) ?? ["", row]);
  return h("dl.settings-facts", rows.map(([label, value]) => [h("dt", label), h("dd", value)]));
}
