// Asks before a page with unsaved edits is left, and shows that a slow form is at work.

document.addEventListener("input", (event) => {
  const form = event.target.closest("[data-unsaved]");
  if (form) form.dataset.unsaved = "yes";
});

document.addEventListener("submit", ({ target: form }) => {
  if ("unsaved" in form.dataset) form.dataset.unsaved = "no";
  if ("slow" in form.dataset) form.classList.add("htmx-request");
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector("[data-unsaved=yes]")) event.preventDefault();
});

// The Back button restores a page as it was left.
addEventListener("pageshow", () => {
  document.querySelector("[data-slow]")?.classList.remove("htmx-request");
});
