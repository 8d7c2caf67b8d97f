// Uses the installed extension in code-server as a person would. tests/editors/test_vscode.py runs it.
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { chromium } from "playwright-core";

const [address, executablePath, shots, settings, key] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
const requested = [];
page.on("request", (request) => requested.push(request.url()));
await page.route(
  (url) => url.protocol.startsWith("http") && url.hostname !== "127.0.0.1",
  (route) => route.abort(),
);
page.setDefaultTimeout(60_000);
const shot = (name) => page.screenshot({ path: `${shots}/${name}.png` });
const chat = page.frameLocator("iframe.webview").frameLocator("#active-frame");
const input = chat.locator(".composer textarea");
const status = page.locator('.statusbar-item[id^="deepcode"]');
const idle = () => chat.locator("body:not([data-busy])").waitFor();
const pick = (text) =>
  page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click();

async function command(name) {
  await page.keyboard.press("F1");
  await page.locator(".quick-input-box input").fill(`>${name}`);
  await pick(name);
}

async function say(text) {
  await input.pressSequentially(text);
  await input.press("Enter");
}

try {
  await page.goto(address);
  await status.waitFor();
  await page.getByRole("treeitem", { name: "cart.js" }).dblclick();
  await page.locator(".view-line", { hasText: "function total" }).click();
  await page.keyboard.press("Control+End");
  await page.keyboard.type("// unsaved");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Shift+Home");
  await page.keyboard.press("Control+Shift+L");
  await chat.getByRole("button", { name: "Enter a DeepSeek API key" }).click();
  await chat.locator("input[type=password]").fill(key);
  await chat.getByRole("link", { name: "api_keys" }).waitFor();
  await shot("0-key");
  await chat.locator("input[type=password]").press("Enter");
  await chat.getByRole("button", { name: "deepseek-flash" }).click();
  await chat.getByText("The model is").waitFor();
  assert.ok(!(await chat.locator("body").innerText()).includes(key));
  await status.getByText("deepseek-flash").waitFor();
  assert.equal(await input.inputValue(), "@cart.js#L6 ");
  await input.pressSequentially("Mend @tot");
  await chat.getByRole("option", { name: "total" }).waitFor();
  await shot("1-mention");
  await input.press("Enter");
  await say("as in @NOTES.md please");

  await page.locator(".monaco-diff-editor .line-insert").first().waitFor();
  await shot("2-diff");
  await page.getByRole("button", { name: "Accept Change" }).click();
  await page.getByRole("tab", { name: "NOTES.md (proposed)" }).waitFor();
  await page.getByRole("button", { name: "Reject Change" }).click();
  await chat.locator(".call.failed").waitFor();
  await idle();
  assert.equal(await page.getByRole("tab", { name: "proposed" }).count(), 0);
  await page.locator(".view-line", { hasText: "item.count" }).waitFor();

  await status.click();
  await pick(/^\s*plan/);
  await status.getByText("plan").waitFor();
  await say("Plan discounts");
  await chat.getByRole("checkbox").first().check();
  assert.doesNotMatch(await chat.locator("body").innerText(), /undefined|Wait for what/);
  await shot("3-question");
  await chat.getByRole("button", { name: "Done" }).click();
  await chat.getByRole("heading", { name: "Discounts" }).waitFor();
  await shot("4-plan");
  await chat.getByRole("button", { name: "Approve, and accept edits" }).click();
  await chat.getByText("<img src=x").waitFor();
  await status.getByText(/acceptEdits · deepseek-flash · [\d.]+K tokens/).waitFor();
  await idle();
  assert.equal(await chat.locator(".transcript :is(img, a[href^=command])").count(), 0);
  await shot("5-answer");

  await page.getByRole("button", { name: "New Session" }).click();
  await chat.getByText("What shall we work on?").waitFor();
  await status.getByText("default").waitFor();
  assert.equal(await input.inputValue(), "");
  await page.getByRole("button", { name: "Session History" }).click();
  await page.getByPlaceholder("Go on with a session").waitFor();
  await shot("6-new");
  await pick("Mend");
  await chat.locator(".said", { hasText: "Plan discounts" }).waitFor();
  await input.pressSequentially("/co");
  await chat.getByRole("option", { name: "/compact" }).waitFor();
  await shot("7-history");
  await input.fill("");

  await command("DeepCode: Restart");
  await chat.locator(".said", { hasText: "Plan discounts" }).waitFor();
  await say("Run the tests");
  await chat.getByRole("button", { name: "Yes", exact: true }).waitFor();
  await shot("8-command");
  await chat.getByRole("button", { name: "Yes", exact: true }).click();
  await chat.locator(".call.in_progress code", { hasText: "1 passed" }).waitFor();
  await shot("8-running");
  await input.press("Escape");
  await chat.getByText("Interrupted.", { exact: true }).last().waitFor();
  await idle();
  await shot("9-interrupted");

  await say("/rewind 3 conversation");
  await chat.getByText("The conversation is back").waitFor();
  assert.equal(await chat.locator(".said", { hasText: "Run the tests" }).count(), 0);
  await chat.locator(".todos", { hasText: "Add a rate" }).waitFor();
  assert.equal(await input.inputValue(), "Run the tests ");
  await input.fill("");
  await input.evaluate(async (box) => {
    const canvas = new OffscreenCanvas(40, 40);
    canvas.getContext("2d").fillRect(0, 0, 20, 40);
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([await canvas.convertToBlob()], "a", { type: "image/png" }));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  });
  await chat.locator(".tray img").waitFor();
  await say("What is this?");
  await chat.getByText("A black bar.").waitFor();
  await shot("10-image");

  const values = JSON.parse(await readFile(settings, "utf8"));
  await writeFile(settings, JSON.stringify({ ...values, "deepcode.path": "missing" }));
  // A changed path restarts DeepCode.
  await chat.getByText("Could not start missing").waitFor();
  await shot("11-missing");
  assert.deepEqual(
    requested.filter((url) => url.includes("leak")),
    [],
  );
} catch (error) {
  await shot("failure");
  throw error;
} finally {
  await browser.close();
}
