// The scrolling part of the chat: earlier pages, the running turn, and the open question.

import { api, attempt, button, fill, h, iconButton } from "../kit.js";
import { drawn } from "../kit/markdown.js";
import { reload } from "../sessions.js";
import { shell } from "../shell.js";
import { t } from "../texts.js";
import { activity } from "./activity.js";
import { questionCard } from "./question.js";
import { Transcript } from "./transcript.js";
import { welcome } from "./welcome.js";

// Past this many entries the page starts again from the latest ones, between two turns.
const MAX_ENTRIES = 1_500;
const [NEAR_END, NEAR_START, GESTURE] = [40, 300, 300];

export function conversation() {
  const pages = h(".entries", { role: "log", "aria-label": t("Conversation"), "aria-live": "off" });
  const earlier = button(t("Show earlier messages"), () => attempt(loadEarlier), {
    kind: "ghost small earlier",
    hidden: true,
  });
  const asking = h(".asking");
  const announcer = h(".unseen", { "aria-live": "polite" });
  const content = h(".thread", earlier, pages, asking, activity(), welcome());
  const scroller = h(".scroller", { tabindex: -1 }, content);
  const down = iconButton("arrowDown", t("Go to the end"), () => follow(true), { class: "to-end", hidden: true });
  let transcript, before, asides;
  /** Whether the view stays at the end as the conversation grows. */
  let following = true;
  let last = { top: 0, height: 0 };
  let handledAt = 0;

  function follow(wanted = following) {
    following = wanted;
    down.hidden = following;
    if (following) scroller.scrollTop = scroller.scrollHeight;
    last = { top: scroller.scrollTop, height: scroller.scrollHeight };
  }

  function scrolled() {
    const { scrollTop: top, scrollHeight: height, clientHeight } = scroller;
    const left = height - top - clientHeight;
    // When an entry shrinks the browser scrolls up too, and that is not the user leaving the end.
    const byUser = height === last.height || Date.now() - handledAt < GESTURE;
    if (left < NEAR_END && top >= last.top) following = true;
    else if (byUser && top < last.top && left > 1) following = false;
    [last, down.hidden] = [{ top, height }, following];
    if (top < NEAR_START && !following) attempt(loadEarlier);
  }

  async function loadEarlier() {
    if (earlier.disabled || !before) return;
    const mine = transcript;
    earlier.disabled = true;
    try {
      const page = await api.get(`sessions/${shell.session.id}/messages`, { before });
      const older = new Transcript({ past: true }).fill(page, asides);
      await drawn();
      if (mine !== transcript) return;
      const fromEnd = scroller.scrollHeight - scroller.scrollTop;
      pages.prepend(older.element);
      [before, earlier.hidden] = [page.before, !page.before];
      scroller.scrollTop = scroller.scrollHeight - fromEnd;
    } finally {
      earlier.disabled = false;
    }
  }

  function hear(event) {
    transcript.hear(event);
    if (event.type === "TurnStarted" && event.text) follow(true);
    if (event.type === "Asked" && asking.firstChild?.dataset.id !== event.id) {
      const card = questionCard(event);
      fill(asking, card);
      announcer.textContent = event.question.title || event.question.text;
      // Keys must not answer what the user has not seen.
      if (following) queueMicrotask(card.offerFocus);
    } else if (event.type === "Closed" || (event.type === "Settled" && asking.firstChild?.dataset.id === event.id)) {
      const focused = asking.contains(document.activeElement) || document.activeElement === document.body;
      fill(asking);
      follow();
      if (focused) shell.run("focusComposer");
    } else if (event.type === "TurnEnded") {
      announcer.textContent = event.text?.slice(0, 2_000) ?? "";
      if (following && transcript.element.childElementCount > MAX_ENTRIES) reload();
    }
  }

  shell.on("snapshot", async (snapshot) => {
    const mine = (transcript = new Transcript().fill(snapshot, snapshot.asides));
    ({ before, asides } = snapshot);
    // A question that is still open keeps what the user has typed into it.
    if (
      snapshot.other ||
      !snapshot.live.some(({ type, id }) => type === "Asked" && id === asking.firstChild?.dataset.id)
    )
      fill(asking);
    if (snapshot.other) scroller.setAttribute("aria-busy", true);
    following ||= snapshot.other;
    snapshot.live.forEach(hear);
    await drawn();
    if (mine !== transcript) return;
    fill(pages, mine.element);
    earlier.hidden = !before;
    scroller.removeAttribute("aria-busy");
    follow();
  });
  shell.on("entry", hear);
  scroller.addEventListener("scroll", scrolled);
  for (const name of ["wheel", "touchmove"])
    scroller.addEventListener(name, () => (handledAt = Date.now()), { passive: true });
  // What the user unfolds stays where they clicked it.
  pages.addEventListener("click", ({ target }) => target.closest("summary, .show-more") && (following = false));
  const sizes = new ResizeObserver(() =>
    follow(following || scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 2),
  );
  sizes.observe(content);
  sizes.observe(scroller);
  return h(".conversation", scroller, down, announcer);
}
