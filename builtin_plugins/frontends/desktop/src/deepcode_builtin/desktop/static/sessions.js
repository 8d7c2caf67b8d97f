// Follows the event stream, and keeps the session on show in step with it.
//
// Beside the shell's events it emits `snapshot` and then each later `entry`, with no gap and no
// repeat; `connection`; and `failure`, when no session could be shown.

import { api, toast } from "./kit.js";
import { drawn } from "./kit/markdown.js";
import { emit, shell } from "./shell.js";

const RETRY = 3_000;
/** The session whose snapshot is on its way, and its events since it was asked for. */
let loading = null;
let seen = 0;
let blank = false;

/** Resolves when the stream is open. The browser resumes it by itself, from the last event. */
export function connect() {
  return new Promise((opened) => {
    const source = new EventSource("api/events");
    source.onopen = () => emit("connection", "open");
    source.onerror = () => {
      const refused = source.readyState === EventSource.CLOSED;
      emit("connection", refused ? "refused" : "lost");
      if (refused) setTimeout(() => connect().then(opened), RETRY);
    };
    source.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type === "Hello" || event.type === "Resync") {
        opened();
        if (shell.session) reload();
      }
      hear(event);
    };
  });
}

function hear(event) {
  emit("stream", event);
  if (!event.session) return;
  if (event.session === loading?.id) loading.events.push(event);
  else if (event.session === shell.session?.id) apply(event);
  if (event.session !== shell.session?.id) return;
  emit("event", event);
  if (loading && loading.id !== event.session) return;
  if (event.type === "Rebased" && event.reason !== "start") reload();
  else if (event.type === "Moved") show(event.to);
  else if (event.type === "Closed" && event.reason === "deleted") newSession(shell.session.folder, true);
}

function apply(event) {
  if (event.n <= seen) return;
  if (event.type === "TurnStarted") blank = false;
  if (event.type === "State") setState(event.state);
  if (event.type === "Closed") setState({ ...shell.session, status: "stored", error: event.error, queued: [] });
  emit("entry", event);
}

function setState(state) {
  shell.session = state;
  emit("state", state);
}

function adopt(snapshot, events = []) {
  const { state } = snapshot;
  const other = state.id !== shell.session?.id;
  [seen, blank] = [snapshot.n, !snapshot.messages.length && !snapshot.asides.length];
  shell.session = state;
  if (!/^#\/(?!session\/)./.test(location.hash)) history.replaceState(null, "", `#/session/${state.id}`);
  if (other) {
    shell.remember("session", state.id);
    emit("session", state);
  }
  emit("state", state);
  emit("snapshot", { ...snapshot, other });
  events.forEach(apply);
}

export const reload = () => show(shell.session.id);

/** One that cannot be found gives way to a new one. */
export async function show(id, { quiet = false } = {}) {
  if (!id) return newSession();
  const mine = (loading = { id, events: [] });
  const path = `sessions/${encodeURIComponent(id)}`;
  let snapshot;
  try {
    snapshot = await api.get(path);
  } catch (error) {
    if (loading !== mine) return;
    loading = null;
    if (!quiet) toast(error.message, "error");
    if (id === shell.session?.id) mine.events.forEach(apply);
    if (!shell.session) await newSession();
    else history.replaceState(null, "", `#/session/${shell.session.id}`);
    return;
  }
  if (loading !== mine) return;
  loading = null;
  adopt(snapshot, mine.events);
  if (snapshot.state.status !== "stored") return;
  // The history is drawn first, as opening waits for hooks and servers. Its state comes as an event.
  await drawn();
  if (shell.session.id !== id) return;
  api.post(`${path}/open`).catch((error) => {
    if (shell.session.id !== id) return;
    setState({ ...shell.session, ...(error.code === "in_use" ? { status: "elsewhere" } : { error: error.message }) });
  });
}

export async function newSession(folder = shell.session?.folder, force = false) {
  if (!force && blank && folder === shell.session.folder && shell.session.status === "idle")
    return shell.run("focusComposer");
  try {
    const { state } = await api.post("sessions", { folder });
    await show(state.id);
  } catch (error) {
    if (shell.session) toast(error.message, "error");
    else emit("failure", error.message);
  }
}

export async function fork(id, before) {
  await show((await api.post(`sessions/${id}/fork`, { before })).state.id);
}

/** Whether a turn is running or waits for an answer. */
export const working = () => ["busy", "waiting"].includes(shell.session?.status);
