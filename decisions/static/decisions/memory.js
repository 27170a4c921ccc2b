// Related decisions come and go as the question is typed. One that is ticked stays, with its edits.

const related = document.getElementById("related");

related.addEventListener("htmx:afterSwap", ({ detail }) => {
  const offers = new DOMParser().parseFromString(detail.xhr.responseText, "text/html");
  const offered = [...offers.querySelectorAll(".note")].map((note) => note.dataset.note);
  const shown = new Set();
  for (const note of related.closest("form").querySelectorAll(".note")) {
    const isWanted = !related.contains(note) || offered.includes(note.dataset.note) || note.matches(":has(:checked), :focus-within");
    if (isWanted && !shown.has(note.dataset.note)) shown.add(note.dataset.note);
    else note.remove();
  }
});
