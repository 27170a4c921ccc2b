// What the boxes for a question, an interjection and a comment share.

// Ctrl+Enter or Cmd+Enter, except while an input method is using Enter to pick a character.
export function onSendKey(field, send) {
  field.addEventListener("keydown", (event) => {
    const composing = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || composing || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!event.repeat) send();
  });
}

// Takes what was sent out of the box once it has arrived, and leaves whatever was typed meanwhile.
export function clearOnceSent(field) {
  let sent = "";
  field.form.addEventListener("htmx:configRequest", () => (sent = field.value));
  field.form.addEventListener("council:done", () => {
    if (field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
  });
}

// Words that were never interjected go with the reader to that discussion's follow-up page.
export function leaveDraft(discussion, words) {
  if (words) sessionStorage.setItem(`draft:${discussion}`, words);
}

export function takeDraft(discussion) {
  const words = sessionStorage.getItem(`draft:${discussion}`) ?? "";
  sessionStorage.removeItem(`draft:${discussion}`);
  return words;
}
