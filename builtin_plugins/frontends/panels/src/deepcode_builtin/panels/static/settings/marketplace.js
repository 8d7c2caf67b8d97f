// The plugins that the user's marketplaces list, and the marketplaces themselves.

import { api, badge, button, confirm, empty, fill, h, icon } from "../../desktop/kit.js";
import { t } from "../texts.js";
import { pluginJob } from "./dialogue.js";
import { group, line, more, noMatch, searchable, short, warning } from "./parts.js";
import { askFor } from "./plugins.js";

const AT_ONCE = 100;
const search = {};

export async function marketplace(page) {
  const query = { folder: page.folder };
  const [{ plugins, marketplaces, warnings }, local] = await Promise.all([api.get("plugins/market", query), api.get("plugins", query)]);
  const here = new Map(local.plugins.map((each) => [`${each.name}@${each.marketplace}`, each]));

  function entry({ name, marketplace: market, version, description }) {
    const id = `${name}@${market}`;
    const install = (label) => button(label, () => pluginJob(page, t("Install {name}", { name }), ["install", "--", id]), { "aria-label": `${label} ${name}` });
    const current = here.has(id) && [here.get(id).version, ""].includes(version);
    const control = current ? badge([icon("check"), t("Installed")], "green") : install(here.has(id) ? t("Update") : t("Install"));
    return line([name, h("span.faint", version), marketplaces.length > 1 && badge(market)], h(".settings-clamp", description), control);
  }

  function draw(matches) {
    const found = plugins.filter(({ name, description, keywords }) => matches(name, description, keywords));
    const rest = found.length > AT_ONCE && h("p.settings-foot", t("And {n} more. Search to find them.", { n: found.length - AT_ONCE }));
    return found.length ? [group(null, found.slice(0, AT_ONCE).map(entry)), rest] : noMatch();
  }

  function source({ name, source: address, signer }) {
    const job = (verb) => pluginJob(page, name, ["marketplace", verb, "--", name]);
    const remove = async () => {
      const text = t("Its plugins stay installed, and get no more updates.");
      if (await confirm({ title: t("Remove {name}?", { name }), text, label: t("Remove"), danger: true })) await job("remove");
    };
    const items = [
      { label: t("Fetch again"), icon: "refresh", run: () => job("update") },
      { label: t("Remove"), icon: "trash", danger: true, run: remove },
    ];
    const trust = signer ? badge([icon("shield"), t("Signed")], "green") : badge(t("Unsigned"));
    return line([name, trust], short(page.shell, address), more(name, items));
  }

  async function add() {
    const hint = t("A GitHub repository, a git URL, the URL of an index, or a folder. Claude Code's marketplaces work too.");
    const title = t("Add a marketplace");
    const address = await askFor({ title, name: t("Where from"), hint, placeholder: "user/repo", label: t("Add") });
    if (address) await pluginJob(page, title, ["marketplace", "add", "--", address]);
  }

  fill(page.tools, button(t("Add a marketplace"), add, { kind: "primary", icon: "plus" }));
  const none = h(".card", empty("globe", t("No marketplaces yet"), t("A marketplace is a list of plugins, kept by your team or by anyone else.")));
  const listing = [searchable(search, t("Search the marketplaces"), draw), group(t("Marketplaces"), marketplaces.map(source))];
  return [warnings.map(warning), marketplaces.length ? listing : none];
}
