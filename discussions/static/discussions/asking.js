// What the question box and the follow-up box share.

// Ctrl+Enter or Cmd+Enter, except while an input method is using Enter to pick a character.
export function onSendKey(field, send) {
  field.addEventListener("keydown", (event) => {
    const composing = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || composing || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!event.repeat) send();
  });
}

// The form stays on screen while the new discussion's page loads, and must not buy a second one.
export function stayBusyOnceStarted(form) {
  form.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    if (detail.xhr.getResponseHeader("HX-Redirect")) form.ariaBusy = "true";
  });
}
