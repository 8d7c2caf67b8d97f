// Starts the app: the first run if there is no key, then the extensions and the window.

import { startFrame } from "./frame.js";
import { api, button, empty, fill, toast } from "./kit.js";
import { shell, startShell } from "./shell.js";
import { t } from "./texts.js";

async function extend(address) {
  try {
    await (await import(new URL(address, document.baseURI))).default(shell);
  } catch (error) {
    toast(
      t("The extension {name} failed: {problem}", { name: address, problem: error.message ?? error.type }),
      "warning",
    );
  }
}

try {
  const [{ modules }] = await Promise.all([api.get("desktop/extensions"), startShell()]);
  if (shell.app.key.needed && !shell.recall("skippedKey")) await (await import("./onboarding.js")).onboard();
  await startFrame(() => Promise.all(modules.map(extend)));
} catch (error) {
  fill(
    document.body,
    empty(
      "warning",
      t("DeepCode could not start"),
      error.message,
      button(t("Try again"), () => location.reload()),
    ),
  );
}
