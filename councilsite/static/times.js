// Shows times in the reader's own zone. The server writes them in UTC, and says so.

const DATE = { day: "numeric", month: "short", year: "numeric" };
const FORMATS = {
  date: new Intl.DateTimeFormat("en-GB", DATE),
  time: new Intl.DateTimeFormat("en-GB", { ...DATE, hour: "2-digit", minute: "2-digit", timeZoneName: "short" }),
};
// How locale/en/formats.py has Django's admin write a time, with no markup around it.
const ADMIN_TIME = /^\d{1,2} [A-Z][a-z]{2} \d{4}, \d\d:\d\d UTC$/;

function localise(root) {
  for (const time of root.querySelectorAll("time[data-local]")) {
    const moment = new Date(time.dateTime);
    time.textContent = FORMATS[time.dataset.local].format(moment);
    time.title = FORMATS.time.format(moment);
    delete time.dataset.local;
  }
}

for (const cell of document.querySelectorAll("#result_list :is(td, a), #change-history th, .readonly")) {
  if (!cell.children.length && ADMIN_TIME.test(cell.textContent)) cell.textContent = FORMATS.time.format(new Date(cell.textContent));
}

localise(document);
// A live page patches a time in place, which brings back the attribute and adds no element.
new MutationObserver((changes) => {
  const parents = changes.map(({ type, target }) => (type === "attributes" && target.parentElement) || target);
  for (const parent of new Set(parents)) localise(parent);
}).observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-local"] });
