// What the user said, what the model answered, and notices.

import { attempt, copy, dialog, h, icon, iconButton, markdown } from "../kit.js";
import { withoutUploadFolders } from "../places.js";
import { fork } from "../sessions.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";
import { longText } from "./displays.js";

const OWN_LINES = 14;

export function preview(title, src) {
  dialog({ title, wide: true, body: h("img.preview", { src, alt: title }) });
}

export function pictures(images = []) {
  const one = ({ url, media_type, data }, at) => {
    const [alt, src] = [t("Image {number}", { number: at + 1 }), url ?? `data:${media_type};base64,${data}`];
    return h("button", { onclick: () => preview(alt, src) }, h("img", { src, alt, loading: "lazy" }));
  };
  return images.length ? h(".pictures", images.map(one)) : "";
}

export function notice(text, level = "info") {
  return h(
    ".notice",
    { class: level, role: level === "error" && "alert" },
    icon(level),
    longText(text.trimEnd(), OWN_LINES),
  );
}

export class OwnMessage {
  constructor(text) {
    this.tools = h(
      ".entry-tools",
      iconButton("copy", t("Copy"), () => copy(text)),
    );
    this.element = h(
      ".own",
      h(".own-line", this.tools, text && h(".bubble", longText(withoutUploadFolders(text), OWN_LINES))),
    );
  }

  /** The history has it now, so it can be gone back to. */
  settle({ id, images }) {
    const rewind = () => attempt(() => shell.send({ type: "Submit", text: `/rewind ${id}` }));
    const branch = () => attempt(() => fork(shell.session.id, id));
    this.tools.prepend(
      iconButton("rewind", t("Rewind to before this"), rewind),
      iconButton("branch", t("Branch from before this"), branch),
    );
    this.element.prepend(pictures(images));
  }
}

export class Reply {
  element = h(".reply");
  #texts = { reasoning: "", text: "" };
  #body = markdown();
  #thought = null;
  #since = 0;

  add(channel, piece) {
    this.#texts[channel] += piece;
    if (channel === "reasoning") {
      this.#since ||= Date.now();
      this.#think(t("Thinking"), this.#texts.reasoning.slice(-160), piece);
    } else if (this.#texts.text.trim()) {
      this.#endThought();
      if (!this.#body.parentNode) this.element.append(this.#body);
      this.#body.write(this.#texts.text);
    }
  }

  /** With no message, what has streamed stays as it is. */
  finish({ text = "", reasoning = "", calls } = this.#texts) {
    if (reasoning.trim() && !this.#thought) this.#think(t("Thought"), reasoning.slice(0, 160), reasoning);
    this.#endThought();
    if (!text.trim()) return this.#thought ? this.#body.remove() : this.element.remove();
    this.#body.finish(text);
    this.element.append(
      this.#body,
      calls
        ? ""
        : h(
            ".entry-tools",
            iconButton("copy", t("Copy"), () => copy(text)),
          ),
    );
  }

  #think(label, glimpse, piece) {
    if (!this.#thought) {
      this.#thought = { label: h("span.step-name"), glimpse: h("span.clip"), text: document.createTextNode("") };
      const head = h("summary", icon("spark"), this.#thought.label, this.#thought.glimpse, icon("chevronRight"));
      this.element.prepend(h("details.thought", head, h("p.plain", this.#thought.text)));
    }
    this.#thought.label.textContent = label;
    this.#thought.glimpse.textContent = glimpse
      .trim()
      .split("\n")
      .at(this.#since ? -1 : 0);
    this.#thought.text.appendData(piece);
  }

  #endThought() {
    if (!this.#since) return;
    const seconds = Math.round((Date.now() - this.#since) / 1000);
    this.#since = 0;
    this.#think(
      seconds ? t("Thought for {seconds}s", { seconds }) : t("Thought"),
      this.#texts.reasoning.slice(0, 160),
      "",
    );
  }
}
