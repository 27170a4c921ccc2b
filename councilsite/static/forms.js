// Sends every form, plain or htmx, so that it acts once and a failure leaves the page as it is.
// The server's half is accounts/submissions.py.

import { DOUBLE_CLICK_MS, ignoreSecondClick } from "./clicks.js";
import { clearTrouble, trouble } from "./notices.js";

const { user, signIn } = document.querySelector("meta[name=council]").dataset;
const NO_ANSWER = "Council did not answer, so this may not have been done. What you typed is still here. Check your connection and try again.";
const SIGNED_OUT = "Your sign-in has ended, so nothing was changed. What you typed is still here. Sign in, then come back and try again.";
const UNREACHABLE = "Council cannot be reached, so this page may be out of date. Check your connection.";
const LEAVING_MS = 3000;
let sends = new WeakMap();
let lastFailed = null;

// A control keeps its key until it is answered, so the server knows a resend for what it is.
function keyFor(control) {
  const last = sends.get(control);
  if (!last || (last.answered && performance.now() - last.sentAt > DOUBLE_CLICK_MS)) {
    sends.set(control, { key: crypto.getRandomValues(new Uint32Array(4)).join("-"), sentAt: performance.now() });
  }
  return sends.get(control).key;
}

// A proxy's error says nothing of what Council did.
function isAnswer(status) {
  return ![0, 502, 504].includes(status);
}

function answered(control, status) {
  if (sends.has(control) && isAnswer(status)) sends.get(control).answered = true;
}

// Signing in again replaces the token, so the one in the page may be stale.
function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
}

function headers() {
  return { "X-CSRFToken": csrfToken(), "X-Council-User": user };
}

function explain(status, html) {
  if (!isAnswer(status)) return trouble(NO_ANSWER);
  if (status === 401) return trouble(SIGNED_OUT, { href: signIn, textContent: "Sign in, in a new tab" });
  if (status === 413) return trouble("That is more than this site accepts at once. Send fewer or smaller files.");
  const page = new DOMParser().parseFromString(html, "text/html");
  const [heading, reason] = ["main .solo h1", "main :is(.solo .lede, [role=alert])"].map((part) => page.querySelector(part)?.textContent.trim());
  trouble(`${heading ?? "That did not work"}. ${reason ?? `The server gave error ${status}. Try again in a moment.`}`);
}

// Gives the response, or null once the reader has been told what went wrong.
export async function request(address, options = {}, control = null) {
  try {
    const response = await fetch(address, { ...options, headers: { ...headers(), ...options.headers } });
    answered(control, response.status);
    if (response.ok) return response;
    explain(response.status, await response.text());
  } catch {
    explain(0);
  }
  return null;
}

function unsent(control) {
  control.dispatchEvent(new Event("council:unsent", { bubbles: true }));
}

// Plain forms. Attributes are read, because the admin has a field called "action".

function attribute(form, submitter, name) {
  return submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name) ?? "";
}

async function send(form, submitter) {
  const address = new URL(attribute(form, submitter, "action"), location.href);
  const fields = new FormData(form, submitter);
  fields.delete("csrfmiddlewaretoken");
  const body = attribute(form, submitter, "enctype") === "multipart/form-data" ? fields : encoded(fields);
  ignoreSecondClick();
  clearTrouble();
  showSending(form, true);
  const response = await request(address, { method: "POST", body, headers: { "X-Council-Key": keyFor(form) } }, form);
  const next = response?.headers.get("Location");
  if (next) {
    // The reader may stop the page from leaving. The form then works again, and shows its result.
    sends.get(form).answered = false;
    setTimeout(() => showSending(form, false), LEAVING_MS);
    return go(new URL(next, address), address.hash);
  }
  if (response) await download(response).catch(() => explain(0));
  else unsent(form);
  showSending(form, false);
}

// As the browser would have sent them.
function encoded(fields) {
  return new URLSearchParams([...fields].map(([name, value]) => [name, value.name ?? value.replace(/\r?\n/g, "\r\n")]));
}

function showSending(form, sending) {
  form.classList.toggle("htmx-request", sending);
  form.ariaBusy = sending ? "true" : null;
}

function go(address, hash) {
  address.hash ||= hash;
  const onlyScrolls = address.hash && address.href.split("#")[0] === location.href.split("#")[0];
  location.assign(address);
  if (onlyScrolls) location.reload();
}

async function download(response) {
  const disposition = response.headers.get("Content-Disposition");
  if (!disposition) return location.reload();
  const [, escaped, plain] = disposition.match(/filename\*=utf-8''(.+)|filename="(.+)"/i) ?? [];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: plain ?? decodeURIComponent(escaped ?? "") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Captured, so that a refusal comes before htmx sends the form.
addEventListener(
  "submit",
  (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (event.target.ariaBusy !== "true" && (!question || confirm(question))) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

// Last of all, so that htmx and a page's own script have had their say.
addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || attribute(form, submitter, "method").toLowerCase() !== "post") return;
  // A result that opens in another tab leaves this page as it is.
  if (attribute(form, submitter, "target")) return;
  event.preventDefault();
  send(form, submitter);
});

// Whoever comes back to a form and sends it means to.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  sends = new WeakMap();
  for (const form of document.querySelectorAll("form[aria-busy]")) showSending(form, false);
});

// htmx

addEventListener("htmx:configRequest", ({ detail }) => {
  Object.assign(detail.headers, headers());
  detail.formData.delete("csrfmiddlewaretoken");
  if (detail.verb === "get" || !["click", "submit"].includes(detail.triggeringEvent?.type)) return;
  detail.headers["X-Council-Key"] = keyFor(detail.elt);
  ignoreSecondClick();
  clearTrouble();
});

// Listens to the request itself: htmx's events reach nobody if the control has been replaced.
addEventListener("htmx:beforeSend", ({ detail: { xhr, requestConfig } }) => {
  const { elt: control, triggeringEvent, verb } = requestConfig;
  const changed = verb !== "get" && triggeringEvent?.type === "change" && control.contains(triggeringEvent.target);
  function settle() {
    answered(control, xhr.status);
    if (xhr.status && xhr.status < 400) return (changed || control === lastFailed) && clearTrouble();
    lastFailed = control;
    if (verb === "get" && !isAnswer(xhr.status)) trouble(UNREACHABLE);
    else explain(xhr.status, xhr.responseText);
    if (changed) showSaved(triggeringEvent.target);
    unsent(control);
  }
  for (const type of ["load", "error", "timeout"]) xhr.addEventListener(type, settle);
});

// A choice that saves itself must not look saved when it is not.
function showSaved(field) {
  for (const option of field.options ?? []) option.selected = option.defaultSelected;
  const group = field.type === "radio" ? document.getElementsByName(field.name) : [field];
  for (const each of group) if (each.form === field.form && "checked" in each) each.checked = each.defaultChecked;
}
