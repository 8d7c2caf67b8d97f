// The line under the composer: how full the context is, and what the turn has cost.

import { api, badge, debounce, fill, h, icon, tokens } from "../kit.js";
import { emit, shell } from "../shell.js";
import { t } from "../texts.js";

let details = {};

/** `level` is the colour: none below 60%, yellow up to 80%, and then red. */
export function fillOf(context) {
  const share = context ? Math.min(context.used / context.window, 1) : 0;
  return { share, level: share > 0.8 ? "red" : share >= 0.6 ? "yellow" : "" };
}

export function gauge(context) {
  const { share, level } = fillOf(context);
  const meaning = { role: "meter", "aria-label": t("Context window"), "aria-valuenow": Math.round(share * 100) };
  return h("span.gauge", { class: level, ...meaning }, h("span", { style: { width: `${share * 100}%` } }));
}

/** What fills the context, as `[name, amount]` rows. */
export function breakdown() {
  const rows = [
    [t("System prompt and tools"), details.system],
    [t("History"), details.history],
    [t("Latest turn"), details.turn],
    [t("Next compaction"), details.compaction],
  ];
  return rows.filter(([, count]) => count != null).map(([name, count]) => [name, tokens(count)]);
}

export function meter() {
  const element = h(".meter");
  let [spent, compacted, asked] = [null, null, ""];

  const load = debounce(250, async () => {
    const { id, status } = shell.session;
    if (!["idle", "busy", "waiting"].includes(status)) return;
    const found = await api.get(`desktop/sessions/${id}/context`).catch(() => ({}));
    if (id !== shell.session.id) return;
    details = found;
    draw();
    emit("breakdown");
  });

  function draw() {
    const { context, cost } = shell.session;
    if (!context) return fill(element);
    const { used, window } = context;
    const title = breakdown()
      .slice(0, 3)
      .map((row) => row.join(" "))
      .join(" · ");
    const count = `${used.toLocaleString("en")} / ${window.toLocaleString("en")} tokens · ${(fillOf(context).share * 100).toFixed(1)}%`;
    const [sign, amount] = cost?.text.includes("¥") ? ["¥", spent?.cny] : ["$", spent?.usd];
    fill(
      element,
      h("span.row", { title }, gauge(context), h("span.clip", count)),
      amount > 0 && h("span", t("{amount} / turn", { amount: sign + amount.toFixed(amount < 0.01 ? 4 : 3) })),
      cost?.requests > 0 && h("span.spare", t("{amount} in all", { amount: cost.text })),
      h("span.grow.clip", details.status),
      compacted?.after && badge([icon("bolt"), t("compacted ({before} → {after})", compacted)], "blue"),
      !compacted?.after &&
        details.compaction &&
        h("span.spare", t("Next compaction @ {count}", { count: tokens(details.compaction) })),
    );
  }

  shell.on("session", () => ([spent, compacted, details] = [null, null, {}]));
  shell.on("state", ({ id, context, status }) => {
    if (compacted && !compacted.after && context?.used < compacted.used) compacted.after = tokens(context.used);
    const moment = `${id} ${context?.used} ${status}`;
    if (moment !== asked) load();
    asked = moment;
    draw();
  });
  shell.on("event", ({ type, usage = {}, reason }) => {
    if (type === "TurnStarted") [spent, compacted] = [null, null];
    if (type === "Requested")
      spent = { usd: (spent?.usd ?? 0) + (usage.usd ?? 0), cny: (spent?.cny ?? 0) + (usage.cny ?? 0) };
    const used = shell.session.context?.used;
    if (type === "Rebased" && reason.startsWith("compact") && used) compacted = { used, before: tokens(used) };
  });
  return element;
}
