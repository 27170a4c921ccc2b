// A discussion's page. It scrolls only while the reader has asked it to follow.

import { clearOnceSent, leaveDraft, onSendKey } from "./asking.js";
import { notice } from "./delays.js";
import { arrange, putPart, stream, versions } from "./patching.js";
import { watch } from "./socket.js";

const byId = (id) => document.getElementById(id);
const [page, form, problem] = ["discussion", "interjecting", "problem"].map(byId);
const words = form.elements.text;
let following = false;

function apply(changes) {
  for (const change of changes) {
    if (change.part) putPart(change.part, change.html);
    else if (change.layout) arrange(change.layout);
    else if (!change.waiting) stream(change);
    if (change.turn) notice(change);
  }
  if (following) byId("end").scrollIntoView({ block: "end" });
  if (changes.some((change) => change.part)) showState();
  if (changes.some((change) => change.part === "news")) document.body.dispatchEvent(new Event("council:team"));
}

function isOver(phase) {
  return phase === "ended" || phase === "paused";
}

function showState() {
  const { phase } = byId("status").dataset;
  const { allowed } = byId("controls").dataset;
  if (isOver(phase) && !isOver(page.dataset.phase)) finish();
  Object.assign(page.dataset, { phase, allowed });
  words.placeholder = phase === "paused" ? "For when it resumes…" : "A fact, a doubt, a question…";
  document.title = `${page.querySelector("h1").dataset.title} · Council`;
}

// The conclusion goes first, unless that would move the page under someone who is reading it.
function finish() {
  const outcome = byId("outcome");
  if (following && outcome.firstElementChild) outcome.scrollIntoView();
  else if (scrollY === 0 && getSelection().isCollapsed) byId("transcript").before(outcome, ...(byId("team").matches(":focus-within") ? [] : [byId("team")]));
  follow(false);
}

function follow(wanted) {
  following = wanted;
  page.classList.toggle("following", wanted);
  if (wanted) byId("end").scrollIntoView({ block: "end" });
}

page.addEventListener("click", ({ target }) => {
  const { dialog } = target.closest("button")?.dataset ?? {};
  if (target.closest("[data-follow]")) follow(true);
  if (target.closest(".to-follow-up")) leaveDraft(page.dataset.id, words.value);
  if (target.closest(".menu-items :is(a, button)")) target.closest("details").open = false;
  if (dialog === "#rename") byId("rename").querySelector("input").value = page.querySelector("h1").dataset.title;
  if (dialog) document.querySelector(dialog).showModal();
});

for (const type of ["wheel", "touchmove", "pointerdown", "keydown"]) {
  addEventListener(type, ({ target }) => {
    if (type === "wheel" || !target.closest?.(".dock")) follow(false);
  }, { passive: true });
}

onSendKey(words, () => form.requestSubmit());
clearOnceSent(words);
for (const dialog of page.querySelectorAll("dialog")) {
  // It is fetched again each time, and a choice made in the old copy would be lost.
  dialog.addEventListener("close", () => dialog.querySelector("[data-fetched]")?.replaceChildren());
  dialog.addEventListener("council:done", () => dialog.close());
}
words.addEventListener("input", () => problem.replaceChildren());

// Not a reload, which would cut short the redirect that follows its owner's own Delete.
function closePage() {
  const reason = Object.assign(byId("connection"), { textContent: "This discussion has been deleted, or is no longer shared with you.", hidden: false });
  const heading = Object.assign(document.createElement("h1"), { textContent: "This page has closed", tabIndex: -1 });
  follow(false);
  page.className = "stack measure";
  page.replaceChildren(heading, reason);
  document.title = "Closed · Council";
  heading.focus();
}

showState();
watch(page.dataset.socket, {
  versions,
  onChanges: apply,
  onGone: closePage,
  onAccess: (access) => (page.dataset.access = access),
  onTrouble(message) {
    if (byId("connection").textContent === message) return;
    Object.assign(byId("connection"), { textContent: message, hidden: !message });
  },
});
