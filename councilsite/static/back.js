// After Back, a browser may fetch the page afresh and pour the old text into it. That is welcome
// only in the very form that it was typed into: not beside a newer version, or another record.

const { user } = document.querySelector("meta[name=council]").dataset;
const NEW_EACH_TIME = ["csrfmiddlewaretoken", "request_key"];

function initial(field) {
  const options = [...(field.options ?? [])].filter((option) => option.defaultSelected);
  return [field.name, field.defaultValue, field.defaultChecked, options.map((option) => option.value)];
}

// A number, since the browser keeps its history after signing out.
function fingerprint(form) {
  const fields = [...form.querySelectorAll("input, select, textarea")].filter(({ name }) => !NEW_EACH_TIME.includes(name));
  const text = JSON.stringify([user, form.getAttribute("action"), fields.map(initial)]);
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return hash;
}

const forms = new Map([...document.querySelectorAll("form[method=post], form[hx-post]")].map((form) => [form, fingerprint(form)]));
const before = history.state?.forms;
const returned = performance.getEntriesByType("navigation")[0]?.type === "back_forward";

function remember() {
  history.replaceState({ ...history.state, forms: [...forms.values()] }, "");
}

addEventListener("pageshow", ({ persisted }) => {
  if (persisted || !(before || returned)) return;
  for (const [form, mark] of forms) if (!before?.includes(mark)) HTMLFormElement.prototype.reset.call(form);
});
addEventListener("hashchange", remember);
remember();
