// Behaviour that every page shares. Listeners sit on the document, so fragments get it too.

let toastTimer;

function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 5000);
}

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
  const response = await fetch(address);
  if (!response.ok || response.redirected) return location.reload();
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

// Captured, so that a refusal comes before htmx sends the form.
document.addEventListener(
  "submit",
  (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (!question || confirm(question)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

document.addEventListener("htmx:sendError", () => {
  toast("Council cannot be reached. Check your connection and try again.");
});

document.addEventListener("htmx:responseError", (event) => {
  toast(`That did not work (error ${event.detail.xhr.status}). Reload the page and try again.`);
});
