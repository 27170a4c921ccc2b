// The front page: the send key, attached files, and keeping the estimate up to date.

import { onSendKey } from "./keys.js";

const form = document.getElementById("ask");
const picker = document.getElementById("files");
// Most of such a file is not text, so its size says little about what will be read.
const PACKED = /\.(pdf|docx?|pptx?|xlsx?|epub|png|jpe?g|gif|webp)$/i;
let files = [];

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

function attach(added, problems = []) {
  for (const file of added) {
    files = files.filter((other) => other.name !== file.name || other.size !== file.size);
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

function showChoices() {
  const seated = form.querySelectorAll("[name=councilors]:checked").length;
  document.getElementById("seated").textContent = `· ${seated} seated`;
  const takes = form.querySelector("[name=mode]:checked").dataset.takes.split(" ");
  for (const part of form.querySelectorAll("[data-option]")) part.hidden = !takes.includes(part.dataset.option);
  // A hidden field that is out of range would block the form with no message.
  form.elements.rounds.disabled = !form.elements.rounds.checkVisibility();
}

function drop(event) {
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const folders = items.filter((item) => item.webkitGetAsEntry()?.isDirectory);
  attach(
    items.filter((item) => !folders.includes(item)).map((item) => item.getAsFile()),
    folders.map(() => "A folder cannot be attached here. Drop its files, or use `council discuss --attach`."),
  );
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
  form.addEventListener("change", showChoices);
  document.getElementById("choices").addEventListener("htmx:afterSwap", changed);
  // Coming back to this page begins another discussion, even with the same words.
  addEventListener("pageshow", (event) => {
    if (event.persisted) form.elements.request_key.value += "+";
    if (picker.files.length) attach([...picker.files]);
  });
  showChoices();
}

if (form) listen();
