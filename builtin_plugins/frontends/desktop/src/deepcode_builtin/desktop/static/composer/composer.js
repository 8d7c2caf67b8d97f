// The box in which the user writes, with its keys and its buttons.

import { attempt, composing, fill, h, icon, iconButton, toast } from "../kit.js";
import { pressed } from "../kit/keys.js";
import { working } from "../sessions.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";
import { Attachments } from "./attachments.js";
import { Completion } from "./completion.js";
import { meter } from "./meter.js";
import { modelPicker, modePicker, nextMode } from "./pickers.js";
import { plusMenu } from "./plus.js";
import { microphone } from "./voice.js";

const DOUBLE_ESCAPE = 600;

export function composer() {
  const input = h("textarea", {
    rows: 1,
    "aria-label": t("Message"),
    spellcheck: false,
    oninput: changed,
    onkeydown,
    onpaste,
  });
  const attachments = new Attachments(changed);
  const completion = new Completion(input, insert);
  const queue = h(".queue");
  const send = iconButton("arrowUp", t("Send"), () => submit(), { keys: "Mod+Enter", class: "send" });
  const stop = iconButton("stop", t("Stop"), cancel, { keys: "Escape", class: "send stop", hidden: true });
  const controls = h(
    ".composer-controls",
    plusMenu(),
    h("span.grow"),
    modelPicker(),
    modePicker(),
    microphone(),
    stop,
    send,
  );
  const onclick = ({ target }) => target.matches(".composer, .composer-controls, .grow") && input.focus();
  const box = h(".composer", { onclick }, completion.element, attachments.element, input, controls);
  let [last, escaped, shown] = ["", 0, ""];

  function changed() {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
    const something = Boolean(input.value.trim()) || attachments.any;
    send.disabled = !something;
    [stop.hidden, send.hidden] = [!working(), working() && !something];
    input.placeholder = working()
      ? t("Add something to the running turn…")
      : t("Ask for anything.  @ files  / commands  # memory");
    keepDraft(shown, input.value);
  }

  /** Through the browser's own editing, so that Undo takes it back. */
  function insert(text, from = input.selectionStart, to = input.selectionEnd) {
    input.focus();
    input.setSelectionRange(from, to);
    if (document.activeElement === input && document.execCommand("insertText", false, text)) return;
    input.setRangeText(text, from, to, "end");
    input.dispatchEvent(new Event("input"));
  }

  function restore(text, images) {
    input.value = [text, input.value].filter(Boolean).join("\n");
    if (images) attachments.restore(images);
    changed();
  }

  async function submit(type = "Steer") {
    const [typed, session] = [input.value, shown];
    if (!shell.session || !(typed.trim() || attachments.any)) return;
    if (attachments.loading) return toast(t("An attachment is still loading."));
    if (attachments.images && shell.session.images === false)
      return toast(t("This model cannot see images. Choose another, or remove them."), "warning");
    const { text, images, undo } = attachments.take(typed);
    [last, input.value] = [typed, ""];
    completion.close();
    changed();
    // The session's own command would record in the server's process, with no button to end it.
    if (text.trim() === "/voice") return shell.run("dictate");
    if (await attempt(() => shell.send({ type: working() ? type : "Submit", text, images, typed: true }))) return;
    undo();
    if (session === shown) restore(typed);
    else keepDraft(session, typed);
  }

  function cancel() {
    return attempt(() => shell.send({ type: "Cancel" }));
  }

  async function recall() {
    const queued = shell.session?.queued?.at(-1);
    if (queued === undefined) restore(last);
    else if (await attempt(() => shell.send({ type: "Recall" }))) restore(queued);
  }

  function escape() {
    const twice = Date.now() - escaped < DOUBLE_ESCAPE;
    escaped = twice || working() ? 0 : Date.now();
    if (working()) cancel();
    else if (twice && !input.value) attempt(() => shell.send({ type: "Submit", text: "/rewind" }));
  }

  function onkeydown(event) {
    if (composing(event)) return;
    if (completion.takes(event)) return event.preventDefault();
    if (pressed(event, "Enter") || pressed(event, "Mod+Enter")) submit();
    else if (pressed(event, "Alt+Enter")) submit("Submit");
    else if (pressed(event, "Shift+Tab")) nextMode();
    else if (pressed(event, "Escape")) escape();
    else if (pressed(event, "ArrowUp") && !input.value) recall();
    else if (pressed(event, "Backspace") && !input.value) attachments.removeLast();
    else if (pressed(event, "Alt+V") || (pressed(event, "Ctrl+V") && !pressed(event, "Mod+V")))
      attempt(() => attachments.fromClipboard());
    else return;
    event.preventDefault();
  }

  function onpaste(event) {
    const { files, types } = event.clipboardData;
    // Office programs put a picture of the copied text beside it.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attachments.add(files);
  }

  shell.on("session", ({ id }) => {
    // What was typed before the first session came is meant for it.
    input.value = (shown ? "" : input.value) || (sessionStorage.getItem(`draft:${id}`) ?? "");
    [shown, last] = [id, ""];
    attachments.show(id);
    completion.close();
    if (!document.activeElement.closest(".sidebar .search, dialog")) input.focus();
  });
  shell.on(
    "snapshot",
    ({ messages }) => (last ||= messages.findLast(({ role, source }) => role === "user" && !source)?.text ?? ""),
  );
  shell.on("state", ({ queued = [] }) => {
    const row = (text, at) =>
      h(
        ".row",
        icon("clock"),
        h("span.clip.grow", text.slice(0, 500)),
        at === queued.length - 1 && iconButton("edit", t("Take it back"), recall),
      );
    fill(queue, queued.map(row));
    changed();
  });
  // A narrower box has more lines.
  let width = 0;
  new ResizeObserver(() => {
    if (width !== box.clientWidth) requestAnimationFrame(changed);
    width = box.clientWidth;
  }).observe(box);
  shell.on("event", (event) => event.type === "Draft" && restore(event.text, event.images));
  shell.addAction({ name: "focusComposer", run: () => input.focus() });
  shell.addAction({ name: "insert", run: (text) => insert(text) });
  shell.addAction({ name: "commands", run: () => insert(input.value.startsWith("/") ? "" : "/", 0, 0) });
  shell.addAction({
    name: "attach",
    run: (files) => {
      input.focus();
      attachments.add(files);
    },
  });
  shell.addAction({
    name: "stop",
    keys: "Escape",
    when: ({ target }) => working() && target.matches("body, .chat *"),
    run: cancel,
  });
  return h(".writing", queue, box, meter());
}

function keepDraft(session, text) {
  try {
    if (text) sessionStorage.setItem(`draft:${session}`, text);
    else sessionStorage.removeItem(`draft:${session}`);
  } catch {
    // A draft of many megabytes does not fit. It is still in the box.
  }
}
