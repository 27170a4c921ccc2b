// Tells the server when a discussion is on its reader's screen, so that what they saw is not news.

const inbox = document.getElementById("inbox");
const count = inbox.querySelector(".badge");
const page = document.getElementById("discussion");
let unreported = !count.hidden;

async function report() {
  if (!unreported || document.hidden) return;
  unreported = false;
  const token = document.querySelector("[name=csrfmiddlewaretoken]").value;
  try {
    const address = document.querySelector("[data-seen]").dataset.seen;
    const response = await fetch(address, { method: "POST", headers: { "X-CSRFToken": token } });
    const { unread } = await response.json();
    count.firstChild.textContent = unread;
    count.hidden = !unread;
  } catch {
    // It stays unread, which is the safe mistake.
    unreported = true;
  }
}

function onPhase([{ oldValue }]) {
  const { phase } = page.dataset;
  unreported ||= phase !== oldValue && ["ended", "paused"].includes(phase);
  report();
}

if (page) new MutationObserver(onPhase).observe(page, { attributeFilter: ["data-phase"], attributeOldValue: true });
document.addEventListener("visibilitychange", report);
report();
