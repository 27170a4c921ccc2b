// The team's section of a discussion's page, and the form in which a person gives their view.

import { clearOnceSent, onSendKey } from "../discussions/asking.js";

const byId = (id) => document.getElementById(id);
const LONGEST_QUOTE = 1000;

addEventListener("input", ({ target }) => {
  if (target.matches(".sureness input")) target.nextElementSibling.value = `${target.value}%`;
});

addEventListener("click", ({ target }) => {
  const opened = document.querySelector(target.closest("[data-opens]")?.dataset.opens ?? ":not(*)");
  if (!opened) return;
  opened.open = true;
  // After the link has scrolled to it.
  setTimeout(() => opened.querySelector("input:not([type=hidden]), textarea")?.focus());
});

// What a reader has ticked or unfolded outlives a fresh copy of the lists.
let kept = new Map();
const controls = () => [...document.querySelectorAll("#team :is([form=reconvening], details[data-key])")];
const nameOf = (control) => control.dataset.key ?? `${control.name}=${control.value}`;
const stateOf = (control) => (control.matches("details") ? "open" : "checked");
addEventListener("htmx:oobBeforeSwap", () => {
  kept = new Map(controls().map((control) => [nameOf(control), control[stateOf(control)]]));
});
addEventListener("htmx:oobAfterSwap", () => {
  for (const control of controls()) control[stateOf(control)] = kept.get(nameOf(control)) ?? control[stateOf(control)];
});

const form = byId("commenting");
if (form) {
  const [about, quoting, words] = [byId("comment-about"), byId("quoting"), form.elements.text];
  let selected = null;

  const attach = (caption, fields = {}) => {
    for (const name of ["reply_to", "turn", "quote"]) form.elements[name].value = fields[name] ?? "";
    Object.assign(about, { hidden: !caption }).firstElementChild.textContent = caption;
    if (caption) words.focus();
  };

  about.lastElementChild.addEventListener("click", () => (attach(""), words.focus()));
  byId("comments").addEventListener("click", ({ target: { dataset } }) => {
    if (dataset.reply) attach(`Replying to ${dataset.name}`, { reply_to: dataset.reply });
  });

  document.addEventListener("selectionchange", () => {
    const selection = getSelection();
    const turn = selection.anchorNode?.parentElement?.closest(".turn > .prose")?.parentElement;
    const quote = selection.toString().trim().slice(0, LONGEST_QUOTE);
    quoting.hidden = !(turn && quote);
    if (quoting.hidden) return;
    selected = { turn: turn.id.replace("turn-", ""), quote };
    const { left, bottom } = selection.getRangeAt(0).getBoundingClientRect();
    quoting.style.translate = `${Math.max(8, Math.min(left, innerWidth - 170))}px ${Math.min(bottom + 8, innerHeight - 48)}px`;
  });
  // A press would otherwise clear the selection, and hide the button, before it counts as a click.
  quoting.addEventListener("pointerdown", (event) => event.preventDefault());
  quoting.addEventListener("click", () => attach(`“${selected.quote}”`, selected));

  onSendKey(words, () => form.requestSubmit());
  clearOnceSent(words);
  form.addEventListener("council:done", () => attach(""));
}
