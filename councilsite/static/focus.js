// Keeps the keyboard's place when the focused control is replaced or hidden.

const CONTROLS = "a[href], button, input, select, textarea, summary";
let place = null;
let opener = null;

function placeOf(control) {
  const ids = [];
  for (let parent = control.parentElement; parent; parent = parent.parentElement) {
    if (parent.getAttribute("id")) ids.push(parent.getAttribute("id"));
  }
  return { control, ids, dialog: control.closest("dialog") };
}

function usable(control) {
  return control?.isConnected && !control.disabled && control.checkVisibility();
}

// Never just the next button: the reader's next key would press something that they did not choose.
function successor({ control, ids }) {
  const region = ids.map((id) => document.getElementById(id)).find(usable);
  const name = (each) => [each.tagName, each.name, each.ariaLabel, each.textContent].join();
  const twins = [...(region?.querySelectorAll(CONTROLS) ?? [])].filter((other) => name(other) === name(control));
  const summary = control.closest("details")?.querySelector("summary");
  return [control, document.getElementById(control.id), twins.length === 1 ? twins[0] : null, summary, region].find(usable);
}

function keep() {
  if (!place || usable(place.control)) return;
  if (document.activeElement !== document.body && usable(document.activeElement)) return;
  const next = successor(place.dialog && !place.dialog.open && opener ? opener : place);
  if (next && !next.matches(`${CONTROLS}, [tabindex]`)) next.tabIndex = -1;
  next?.focus({ preventScroll: true });
}

addEventListener("focusin", ({ target }) => {
  if (target.closest("dialog") && !place?.dialog) opener = place;
  place = placeOf(target);
});
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest(CONTROLS) && !document.documentElement.classList.contains("just-sent")) place = null;
});

// Checked once a frame at most, since asking what is visible makes the browser work out styles.
let frame = 0;
new MutationObserver(() => {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(keep);
}).observe(document.body, { subtree: true, childList: true, attributes: true });
