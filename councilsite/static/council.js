// Behaviour that every page of the portal shares. Listeners sit on the document, so fragments get it too.

import { request } from "./forms.js";
import { toast } from "./notices.js";

async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    toast("Copied.");
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP.
    if (source.select) source.select();
    else getSelection().selectAllChildren(source);
    toast("Selected. Copy it with your keyboard or the browser’s menu.");
  }
}

async function copyFrom(address) {
  const response = await request(address);
  if (!response) return;
  try {
    await navigator.clipboard.writeText(await response.text());
    toast("Copied.");
  } catch {
    toast("This browser keeps its clipboard from the page. Download it instead.");
  }
}

// The server refuses such a request before any view could explain.
document.addEventListener("change", ({ target }) => {
  const most = target.files && target.form?.dataset.mostFiles;
  if (!most) return;
  target.setCustomValidity(target.files.length > most ? `At most ${most} files can be sent at once. Join some, or choose fewer.` : "");
  target.reportValidity();
});

document.addEventListener("click", (event) => {
  const address = event.target.closest("[data-copy-from]")?.dataset.copyFrom;
  if (address) copyFrom(address);
  const copier = event.target.closest("[data-copy]");
  if (copier) copy(document.querySelector(copier.dataset.copy));
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
});

document.addEventListener("keydown", (event) => {
  const menu = event.key === "Escape" && document.querySelector("details.menu[open]");
  if (!menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// A menu hangs from its button's far edge, which on a narrow screen may leave too little room.
function placeMenus() {
  const margin = 8;
  for (const items of document.querySelectorAll("details.menu[open] .menu-items")) {
    items.style.translate = "";
    const { left, right } = items.getBoundingClientRect();
    items.style.translate = `${Math.max(margin - left, Math.min(0, document.documentElement.clientWidth - margin - right))}px`;
  }
}

document.addEventListener("toggle", placeMenus, true);
addEventListener("resize", placeMenus);
