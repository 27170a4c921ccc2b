// Ctrl+Enter or Cmd+Enter, except while an input method is using Enter to pick a character.
export function onSendKey(field, send) {
  field.addEventListener("keydown", (event) => {
    const composing = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || composing || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    send();
  });
}
