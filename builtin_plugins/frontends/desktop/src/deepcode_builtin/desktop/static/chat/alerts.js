// Tells a user who is elsewhere that a session needs them.

import { shell } from "../shell.js";

export function watchAlerts() {
  if (!("Notification" in window)) return;
  shell.on("stream", ({ type, session, title, text }) => {
    if (type !== "Alert" || document.hasFocus()) return;
    if (Notification.permission === "default") Notification.requestPermission();
    if (Notification.permission !== "granted") return;
    new Notification(title, { body: text, tag: session }).onclick = () => {
      focus();
      shell.openPage("session", session);
    };
  });
}
