// Messages that float over the page: a passing toast, and an alert that stays.

let toastTimer;

// Everything outside an open modal dialog is dimmed and inert, so a message goes inside it.
function raise(element) {
  (document.querySelector("dialog:modal") ?? document.body).append(element);
  element.popover = "manual";
  element.showPopover();
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

export function toast(text) {
  const shown = document.getElementById("toast") ?? element("div", { id: "toast", className: "toast", role: "status" });
  raise(shown);
  shown.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => shown.remove(), 5000);
}

export function trouble(text, link) {
  // A poll that keeps failing must not have the same words read out again and again.
  const shown = document.getElementById("trouble");
  if (shown?.checkVisibility() && shown.firstChild.textContent === text && !document.querySelector("dialog:modal")) return;
  clearTrouble();
  const alert = element("div", { id: "trouble", role: "alert" });
  alert.append(element("p", { textContent: text }));
  if (link) alert.append(element("a", { ...link, target: "_blank" }));
  alert.append(element("button", { type: "button", textContent: "Dismiss", onclick: clearTrouble }));
  raise(alert);
}

export function clearTrouble() {
  document.getElementById("trouble")?.remove();
}
