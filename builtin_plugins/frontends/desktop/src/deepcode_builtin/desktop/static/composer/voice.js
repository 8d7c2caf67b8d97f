// The microphone button: records in the page, and has the server turn the sound into text.

import { api, attempt, confirm, fill, h, icon, spinner, toast } from "../kit.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";

const [RATE, MAX_SECONDS] = [16_000, 300];

function microphoneProblem(error) {
  if (error.name === "NotAllowedError")
    return t("DeepCode may not use the microphone. Allow it in the browser's or the system's settings.");
  if (error.name === "NotReadableError") return t("The microphone is in use by another program.");
  return t("No microphone was found. Connect one, and try again.");
}

/** Starts recording. `finish()` ends it, and resolves to a WAV file. */
async function record() {
  if (!navigator.mediaDevices?.getUserMedia || !window.MediaRecorder) {
    throw new Error(t("This window cannot record sound. Use deepcode serve in a browser."));
  }
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(microphoneProblem(error));
  });
  const recorder = new MediaRecorder(stream);
  const recorded = new Promise((done) => (recorder.ondataavailable = ({ data }) => done(data)));
  recorder.start();
  const release = () => {
    if (recorder.state !== "inactive") recorder.stop();
    stream.getTracks().forEach((track) => track.stop());
  };
  async function finish() {
    release();
    const bytes = await (await recorded).arrayBuffer();
    const sound = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(bytes).catch(() => {
      throw new Error(t("Nothing was heard."));
    });
    return wav(sound.getChannelData(0));
  }
  return { finish, release };
}

function wav(samples) {
  const pcm = Int16Array.from(samples, (sample) => Math.max(-1, Math.min(sample, 1)) * 0x7fff);
  const [long, short] = [(...values) => new Uint32Array(values), (...values) => new Uint16Array(values)];
  const format = [long(16), short(1, 1), long(RATE, RATE * 2), short(2, 16)];
  return new Blob(["RIFF", long(36 + pcm.byteLength), "WAVEfmt ", ...format, "data", long(pcm.byteLength), pcm], {
    type: "audio/wav",
  });
}

export function microphone() {
  const element = h("button.icon-button.microphone", { onclick: toggle });
  let [recording, timer] = [null, 0];

  function look(state, label, ...face) {
    Object.assign(element, { title: label, disabled: state === "busy" });
    element.setAttribute("aria-label", label);
    element.dataset.state = state;
    fill(element, face);
  }

  function rest() {
    clearInterval(timer);
    recording?.release();
    recording = null;
    look("idle", t("Dictate"), icon("mic"));
  }

  async function begin() {
    look("busy", t("Dictate"), spinner());
    const voice = await api
      .get("voice")
      .catch((error) =>
        error.status === 404 ? { problem: t("The voice plugin is turned off.") } : { problem: error.message },
      );
    if (!voice.ready) throw new Error(voice.problem);
    const text = t("Dictation runs on this computer, and first has to download the speech model {model}.", voice);
    if (voice.download && !(await confirm({ title: t("Download the speech model?"), text, label: t("Continue") })))
      return;
    recording = { ...(await record()), download: voice.download };
    const [since, clock] = [Date.now(), h("span", "0:00")];
    look("recording", t("Finish dictating"), h("span.dot"), clock);
    timer = setInterval(() => {
      const seconds = Math.floor((Date.now() - since) / 1000);
      clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
      if (seconds >= MAX_SECONDS) toggle();
    }, 250);
    element.focus();
    return true;
  }

  async function end() {
    clearInterval(timer);
    look("busy", t("Transcribing…"), spinner());
    if (recording.download) toast(t("Downloading the speech model. This happens only once."));
    const { text } = await api.post("voice", await recording.finish());
    if (text.trim()) shell.run("insert", text.trim());
    else toast(t("Nothing was heard."));
  }

  async function toggle() {
    if (!element.disabled && !(await attempt(recording ? end : begin))) rest();
  }

  element.addEventListener(
    "keydown",
    (event) => event.key === "Escape" && recording && (event.preventDefault(), rest()),
  );
  shell.addAction({ name: "dictate", label: t("Dictate"), keys: "Mod+Shift+D", run: toggle });
  rest();
  return element;
}
