// Keeps the second half of a double click from whatever has come under the pointer since the first.

const BUTTONS = "button, input[type=submit]";
export const DOUBLE_CLICK_MS = 500;
const root = document.documentElement;
let timer;
let pressed = null;

// For touch screens, which do not count taps. shared.css turns the pointer away meanwhile.
export function ignoreSecondClick() {
  root.classList.add("just-sent");
  clearTimeout(timer);
  timer = setTimeout(() => root.classList.remove("just-sent"), DOUBLE_CLICK_MS);
}

function isSecond({ detail, target, isTrusted }) {
  // With no first click on this page, it was on the page before.
  if (detail > 1) return !pressed || target.closest(BUTTONS) !== null;
  // From the keyboard, on the control that took the place and the focus of the one just pressed.
  return isTrusted && !detail && root.classList.contains("just-sent") && pressed?.isConnected === false && target === document.activeElement;
}

addEventListener(
  "click",
  (event) => {
    if (!isSecond(event)) return void (pressed = event.target);
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  true,
);

// The second press would take the focus away, and select a word.
addEventListener("mousedown", (event) => {
  if (event.detail > 1 && root.classList.contains("just-sent")) event.preventDefault();
});

addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches(BUTTONS)) event.preventDefault();
});
