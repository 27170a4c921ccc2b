// Asks before a page with unsaved edits is left.

for (const [type, unsaved] of [["input", "yes"], ["submit", "no"], ["council:unsent", "yes"]]) {
  document.addEventListener(type, ({ target }) => {
    const form = target.closest("[data-unsaved]");
    if (form) form.dataset.unsaved = unsaved;
  });
}

addEventListener("beforeunload", (event) => {
  if (document.querySelector("[data-unsaved=yes]")) event.preventDefault();
});
