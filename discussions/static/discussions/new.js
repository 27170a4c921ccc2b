// The front page and a follow-up's: the send key, attached files, and keeping the estimate up to date.

import { request } from "../forms.js";
import { onSendKey, takeDraft } from "./asking.js";

const form = document.getElementById("ask");
const picker = document.getElementById("files");
const choices = document.getElementById("choices");
// Most of such a file is not text, so its size says little about what will be read.
const PACKED = /\.(pdf|docx?|pptx?|xlsx?|epub|png|jpe?g|gif|webp)$/i;
let files = [];
let asking = false;
let hasChosen = false;

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function size(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function refusal(file) {
  const { most, megabytes } = picker.dataset;
  if (file.size > megabytes * 1e6) {
    return `${file.name} is larger than the limit of ${megabytes} MB. Attach only the part that matters.`;
  }
  return files.length >= most ? `At most ${most} files can be attached here. Join some, or use the command line.` : "";
}

// Two files may share a name and a size. The server reads both, and drops only a true repeat.
function attach(added, problems = []) {
  for (const file of added) {
    const problem = refusal(file);
    if (problem) problems.push(problem);
    else files.push(file);
  }
  const notices = [...new Set(problems)].map((text) => element("p", "notice error", text));
  document.getElementById("problem").replaceChildren(...notices);
  showFiles();
}

function showFiles() {
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  picker.files = transfer.files;
  document.getElementById("attached").replaceChildren(...files.map(chip));
  const text = files.map((file) => file.size / (PACKED.test(file.name) ? 10 : 1));
  form.elements.source_bytes.value = Math.round(text.reduce((a, b) => a + b, 0));
  changed();
}

function chip(file) {
  const item = element("li", "chip", "");
  const remove = Object.assign(element("button", "", "×"), { type: "button", ariaLabel: `Remove ${file.name}` });
  remove.addEventListener("click", () => {
    files = files.filter((other) => other !== file);
    showFiles();
    picker.focus();
  });
  item.append(element("bdi", "truncate", file.name), element("span", "meta", size(file.size)), remove);
  return item;
}

function changed() {
  form.dispatchEvent(new Event("change"));
}

// Until the person chooses, the default panel is ticked only in modes that would seat nobody else.
function followMode() {
  const usual = JSON.parse(document.getElementById("default-panel").textContent) || [];
  const boxes = [...choices.querySelectorAll("[name=councilors]")];
  const picks = "picks" in form.querySelector("[name=mode]:checked").dataset;
  if (picks ? hasChosen : boxes.some((box) => box.checked)) return;
  for (const box of boxes) if (usual.includes(box.value)) box.checked = !picks;
}

function showChoices() {
  const seated = form.querySelectorAll("[name=councilors]:checked").length;
  // A quick question takes the place of a mode.
  const mode = (form.querySelector("[name=ask][data-takes]:checked") ?? form.querySelector("[name=mode]:checked")).dataset;
  document.getElementById("seated").textContent = `· ${(!seated && mode.picks) || `${seated} seated`}`;
  const takes = mode.takes.split(" ");
  for (const part of form.querySelectorAll("[data-option]")) part.hidden = !takes.includes(part.dataset.option);
  const changes = [...form.querySelectorAll(".more-options [data-option]:not([hidden]) [name]")];
  const chosen = changes.filter((field) => (field.type === "checkbox" ? field.checked : field.value)).length;
  document.getElementById("chosen").textContent = chosen ? `· ${chosen} chosen` : "";
  // A hidden field that is out of range would block the form with no message.
  form.elements.rounds.disabled = !form.elements.rounds.checkVisibility();
}

// One request at a time, since a model server that hangs holds each for seconds.
async function showReadiness() {
  const boxes = [...choices.querySelectorAll("input:not([data-asked])")];
  if (asking || !boxes.length) return;
  asking = true;
  for (const box of boxes) box.dataset.asked = "";
  const query = new URLSearchParams(boxes.map((box) => [box.name, box.value]));
  if (form.querySelector("#keep-local :checked")) query.set("local_only", "true");
  const response = await request(`${choices.dataset.readiness}?${query}`);
  const badges = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  for (const badge of badges.querySelectorAll(".badge")) {
    const chip = boxes.find((box) => box.value === badge.dataset.of).parentElement;
    chip.dataset.about ??= chip.title;
    chip.title = `${chip.dataset.about} ${badge.title}`;
    chip.querySelector(".badge[data-of]")?.remove();
    chip.append(badge);
  }
  asking = false;
  showReadiness();
}

function askReadinessAgain() {
  for (const badge of choices.querySelectorAll(".badge[data-of]")) {
    badge.parentElement.title = badge.parentElement.dataset.about;
    badge.remove();
  }
  for (const box of choices.querySelectorAll("input[data-asked]")) delete box.dataset.asked;
  showReadiness();
}

function drop(event) {
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const folders = items.filter((item) => item.webkitGetAsEntry()?.isDirectory);
  attach(
    items.filter((item) => !folders.includes(item)).map((item) => item.getAsFile()),
    folders.map(() => "A folder cannot be attached here. Drop its files, or use `council discuss --attach`."),
  );
}

// The form stays on screen while the new discussion's page loads, and must not buy a second one.
function stayBusyOnceStarted() {
  form.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    if (detail.xhr.getResponseHeader("HX-Redirect")) form.ariaBusy = "true";
  });
}

function listen() {
  onSendKey(form.elements.topic, () => form.requestSubmit());
  picker.addEventListener("change", () => attach([...picker.files]));
  form.elements.topic.addEventListener("paste", (event) => {
    if (!event.clipboardData.getData("text")) attach([...event.clipboardData.files]);
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dropping", type === "dragover");
      if (type === "drop") drop(event);
    });
  }
  // Enter in a search box or a name must not start a discussion that costs money.
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input:not([type=file])") || event.isComposing) return;
    event.preventDefault();
    if (event.target.name === "panel_name") document.getElementById("save-panel").click();
  });
  form.addEventListener("change", (event) => {
    hasChosen ||= event.target.name === "councilors";
    if (event.target.name === "mode") followMode();
    if (event.target.name === "local_only") askReadinessAgain();
    showChoices();
  });
  choices.addEventListener("htmx:afterSwap", (event) => {
    hasChosen ||= event.detail.requestConfig.elt.id !== "search";
    changed();
    showReadiness();
  });
  // After Back, the browser may have restored the files and the mode.
  addEventListener("pageshow", () => {
    files = [...picker.files];
    showFiles();
  });
  if (form.elements.follows) form.elements.topic.value ||= takeDraft(form.elements.follows.value);
  stayBusyOnceStarted();
  showReadiness();
  showChoices();
}

if (form) listen();
