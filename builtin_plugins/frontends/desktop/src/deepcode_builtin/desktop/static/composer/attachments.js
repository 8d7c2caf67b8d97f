// The pictures and files that will go with a message, as chips.

import { preview } from "../chat/messages.js";
import { api, fill, h, icon, iconButton, spinner, toast } from "../kit.js";
import { t } from "../texts.js";

const [MAX_CHIPS, MAX_MEGABYTES] = [50, 64];
const PICTURE = /^image\/(png|jpeg|gif|webp|bmp|tiff)$/;

export class Attachments {
  element = h(".chips");
  #bySession = new Map();
  #session = "";
  /** Each is `{name}`, and once loaded has an `image` or a `mention`. */
  #chips = [];
  #changed;

  constructor(changed) {
    this.#changed = changed;
  }

  get any() {
    return this.#chips.length > 0;
  }

  get loading() {
    return this.#chips.some((chip) => !chip.image && !chip.mention);
  }

  get images() {
    return this.#chips.some((chip) => chip.image);
  }

  show(session) {
    if (this.any) this.#bySession.set(this.#session, this.#chips);
    [this.#session, this.#chips] = [session, this.#bySession.get(session) ?? []];
    this.#bySession.delete(session);
    this.#draw();
  }

  async add(files) {
    const [chips, session] = [this.#chips, this.#session];
    for (const file of [...files]) {
      if (chips.length >= MAX_CHIPS)
        return toast(t("A message can have {count} attachments.", { count: MAX_CHIPS }), "warning");
      const chip = { name: file.name };
      chips.push(chip);
      this.#draw();
      try {
        if (file.size > MAX_MEGABYTES << 20)
          throw new Error(t("It is larger than {count} MB.", { count: MAX_MEGABYTES }));
        await file
          .slice(0, 1)
          .arrayBuffer()
          .catch(() => Promise.reject(new Error(t("It cannot be read. For a folder, use Add folder."))));
        if (PICTURE.test(file.type)) chip.image = await api.post("images", file);
        else
          chip.mention = (
            await api.post(`desktop/sessions/${session}/files?${new URLSearchParams({ name: file.name })}`, file)
          ).mention;
      } catch (error) {
        if (chips.includes(chip)) chips.splice(chips.indexOf(chip), 1);
        toast(`${file.name}: ${error.message}`, "error");
      }
      this.#draw();
    }
  }

  async fromClipboard() {
    for (const item of (await navigator.clipboard?.read?.()) ?? []) {
      const type = item.types.find((each) => PICTURE.test(each));
      if (type) return this.add([new File([await item.getType(type)], t("Clipboard"), { type })]);
    }
    toast(t("The clipboard has no image."));
  }

  restore(images) {
    this.#chips.unshift(...images.map((image) => ({ image })));
    this.#draw();
  }

  removeLast() {
    this.#chips.pop();
    this.#draw();
  }

  /** The message as it is sent. The chips are gone until `undo`. */
  take(typed) {
    const chips = this.#chips;
    const taken = chips.splice(0);
    const images = taken.flatMap(({ image }) => image ?? []);
    const labels = images.map((_, at) => `[Image #${at + 1}]`).filter((label) => !typed.includes(label));
    const text = [typed, ...labels, ...taken.flatMap(({ mention }) => mention ?? [])].filter(Boolean).join(" ");
    this.#draw();
    return {
      text,
      images,
      undo: () => {
        chips.unshift(...taken);
        this.#draw();
      },
    };
  }

  #draw() {
    let count = 0;
    const one = (chip) => {
      const name = chip.image ? `[Image #${++count}]` : chip.name;
      const src = chip.image && `data:${chip.image.media_type};base64,${chip.image.data}`;
      const face = src
        ? h("button.row", { onclick: () => preview(name, src) }, h("img", { src, alt: "" }), name)
        : h("span.row", chip.mention ? icon("file") : spinner(), h("span.clip", name));
      const remove = () => {
        this.#chips.splice(this.#chips.indexOf(chip), 1);
        this.#draw();
      };
      return h(".chip", face, iconButton("close", t("Remove {name}", { name }), remove));
    };
    fill(this.element, this.#chips.map(one));
    this.#changed();
  }
}
