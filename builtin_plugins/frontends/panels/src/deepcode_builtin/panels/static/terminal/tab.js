// One terminal: its screen, and the socket to its shell.

import { api, baseName, button, fill, h, icon } from "../../desktop/kit.js";
import { socketUrl } from "../library.js";
import { t } from "../texts.js";
import { screen } from "./screen.js";

const [GONE, TAKEN] = [4404, 4409];
const RETRY_MILLISECONDS = 1_000;

export class TerminalTab {
  icon = "terminal";
  #host = h(".terminal-screen");
  #notice = h(".file-notice", { hidden: true, role: "status" });
  #making;
  #screen;
  #socket;
  #ended = false;
  #replaying = false;

  constructor(shell, dock, { id, shell: program, folder }) {
    Object.assign(this, { shell, dock, id, folder, title: `${program} · ${baseName(folder)}`, hint: folder });
    this.element = h("section.terminal-tab", { role: "tabpanel" }, this.#notice, this.#host);
  }

  show() {
    return (this.#making ??= this.#make().catch((error) => this.#say(error.message)));
  }

  focus() {
    this.#screen?.focus();
  }

  async close() {
    this.#ended = true;
    this.#socket?.close();
    this.#screen?.dispose();
    // A server that does not answer has no shell left to end.
    await api.delete(`terminals/${this.id}`).catch(() => {});
  }

  async #make() {
    const terminal = (this.#screen = await screen(this.shell, this.#host));
    // While old output is drawn again, the screen answers the queries in it once more.
    terminal.onData((text) => this.#replaying || this.#send(new TextEncoder().encode(text)));
    terminal.onBinary((text) => this.#send(Uint8Array.from(text, (letter) => letter.charCodeAt(0))));
    terminal.onResize(() => this.#sendSize());
    await this.#connect();
  }

  #send(data) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(data);
  }

  #sendSize() {
    this.#send(JSON.stringify({ columns: this.#screen.cols, rows: this.#screen.rows }));
  }

  /** Resolves when the screen is up to date, or the socket has closed. */
  #connect() {
    if (this.#ended) return;
    const socket = (this.#socket = new WebSocket(socketUrl(`terminals/${this.id}`)));
    let [place, live] = [0, 0];
    socket.binaryType = "arraybuffer";
    return new Promise((ready) => {
      const draw = (bytes) => {
        const drawn = (place += bytes.length);
        this.#screen.write(bytes, () => {
          if (socket !== this.#socket) return;
          if (drawn >= live) (this.#replaying = false), ready();
          this.#send(JSON.stringify({ drawn }));
        });
      };
      socket.onmessage = ({ data }) => {
        if (typeof data !== "string") return draw(new Uint8Array(data));
        const message = JSON.parse(data);
        if ("exit" in message) return this.#exited(message.exit);
        [place, live, this.#replaying, this.#notice.hidden] = [message.from, message.live, true, true];
        this.#screen.reset();
        return this.#sendSize();
      };
      socket.onclose = ({ code }) => (this.#dropped(code), ready());
    });
  }

  #exited(code) {
    this.#ended = true;
    if (code === 0) return this.dock.close(this);
    return this.#say(t("The shell ended with code {code}.", { code }), this.#closer());
  }

  #dropped(code) {
    if (this.#ended) return;
    if (code === GONE) return this.#say(t("This terminal has been closed."), this.#closer());
    if (code === TAKEN) return this.#say(t("Another window shows this terminal."), button(t("Show it here"), () => this.#connect(), { kind: "small" }));
    this.#say(t("Connecting again…"));
    setTimeout(() => this.#connect(), RETRY_MILLISECONDS);
  }

  #closer() {
    return button(t("Close the tab"), () => this.dock.close(this), { kind: "small" });
  }

  #say(text, action) {
    fill(this.#notice, icon("warning"), h("span.grow", text), action).hidden = false;
  }
}
