// The first run, in three steps: a welcome, the key, the model.

import {
  api,
  attempt,
  badge,
  button,
  field,
  fill,
  h,
  icon,
  iconButton,
  language,
  mark,
  segmented,
  tokens,
} from "./kit.js";
import { shell } from "./shell.js";
import { t } from "./texts.js";
import { balanceText, modelNote } from "./wording.js";

/** Resolves when the user has finished, or has put the key off. */
export function onboard() {
  return new Promise((done) => {
    const card = h("main.onboarding-card");
    const languages = [
      { value: "en", label: "English" },
      { value: "zh_CN", label: "中文" },
    ];
    const themes = [
      { value: "dark", label: t("Dark"), icon: "moon" },
      { value: "light", label: t("Light"), icon: "sun" },
    ];
    const speak = segmented(languages, language(), (value) => attempt(() => shell.setLanguage(value)));
    document.body.append(h(".onboarding", h("header", speak, segmented(themes, shell.theme, shell.setTheme)), card));
    let [key, balance] = ["", ""];

    function step(number, { title, text, body, back, label, next }) {
      const problem = h("p.problem", { role: "alert" });
      const forward = button(label, null, { kind: "primary large", type: "submit" });
      const onsubmit = async (event) => {
        event.preventDefault();
        [forward.disabled, problem.textContent] = [true, ""];
        try {
          await next();
        } catch (error) {
          problem.textContent = error.message;
        }
        forward.disabled = false;
      };
      const dots = h(
        ".steps",
        { role: "img", "aria-label": t("Step {number} of 3", { number }) },
        [1, 2, 3].map((at) => h("span", { class: at === number && "now" })),
      );
      const foot = h("footer", dots, back && button(t("Back"), back, { kind: "ghost large" }), forward);
      fill(
        card,
        h("form", { onsubmit }, mark(), h("h1", title), h("p.lead", text), h(".onboarding-body", body, problem), foot),
      );
      (card.querySelector("input.input") ?? forward).focus();
    }

    function welcome() {
      const point = (name, title, text) => h(".point", icon(name), h("div", h("strong", title), h("p.soft", text)));
      const body = [
        point("code", t("It works in your project"), t("It reads the code, makes the edits and runs the tests.")),
        point("shield", t("You stay in charge"), t("It asks first, and every edit can be rewound.")),
        point("bolt", t("Made for DeepSeek"), t("It keeps the cache warm, and shows what each turn costs.")),
      ];
      step(1, {
        title: t("Welcome to DeepCode"),
        text: t("A coding agent for DeepSeek."),
        body,
        label: t("Get started"),
        next: askKey,
      });
    }

    function askKey() {
      const input = h("input.input.mono", {
        type: "password",
        value: key,
        placeholder: "sk-…",
        required: true,
        autocomplete: "off",
        "aria-label": t("API key"),
      });
      const reveal = iconButton(
        "eye",
        t("Show the key"),
        () => (input.type = input.type === "text" ? "password" : "text"),
      );
      const anyway = button(
        t("Use it without checking"),
        () => {
          [key, balance] = [input.value, ""];
          askModel();
        },
        {
          kind: "small",
          hidden: true,
        },
      );
      const later = h(
        "button.link",
        {
          type: "button",
          onclick: () => {
            shell.remember("skippedKey", true);
            done();
          },
        },
        t("Use another provider"),
      );
      const get = h(
        "a",
        { href: shell.app.keys_page, target: "_blank", rel: "noopener noreferrer" },
        t("Get a key"),
        icon("external"),
      );
      async function next() {
        key = input.value;
        try {
          balance = balanceText((await api.post("key/check", { key })).balance) || t("The key works.");
        } catch (error) {
          anyway.hidden = error.code === "bad_key";
          throw anyway.hidden ? new Error(t("DeepSeek refused this key. Check that you copied all of it.")) : error;
        }
        askModel();
      }
      const body = [field(t("API key"), h(".key-field", input, reveal)), h(".row.key-links", get, later), anyway];
      const text = t("It is stored on this computer, and the terminal uses it too.");
      step(2, { title: t("Connect your DeepSeek key"), text, body, back: welcome, label: t("Continue"), next });
    }

    function askModel() {
      let { model } = shell.app;
      const option = (each) =>
        h(
          "label.model-option",
          h("input", {
            type: "radio",
            name: "model",
            checked: each.value === model,
            onchange: () => (model = each.value),
          }),
          h("span.grow", h("strong", each.name), h("span.soft", modelNote(each))),
          badge(tokens(each.window)),
        );
      async function next() {
        await api.put("key", { key });
        shell.app = await api.patch("preferences", { model });
        done();
      }
      const offered = shell.app.models.filter(({ provider, value }) => provider === "deepseek" || value === model);
      const body = [offered.map(option), balance && h("p.row.checked", icon("checkCircle"), balance)];
      step(3, {
        title: t("Choose a model"),
        text: t("You can change it in any session."),
        body,
        back: askKey,
        label: t("Finish"),
        next,
      });
    }

    welcome();
  });
}
