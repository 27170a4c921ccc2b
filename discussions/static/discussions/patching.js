// Changes the page as little as it can, so that a selection, the focus and the scroll stay put.
// Only HTML from our own server is parsed here. A model's raw words only ever become text nodes.

// Bold or code, perhaps unfinished. The stars of 2**10 and of 2 ** 10 are arithmetic.
const MARKED = /((?<![A-Za-z\d)\]%*])\*\*[^\s*].*?(?:(?<!\s)\*\*(?![\d(])|$)|`[^`]+(?:`|$))/;
const streams = new WeakMap();
const waiting = new Map();

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export function versions() {
  const parts = document.querySelectorAll("[data-version]");
  return Object.fromEntries([...parts].map((part) => [part.id, part.dataset.version]));
}

// A new part waits for the layout that says where it goes.
export function putPart(id, html) {
  const fresh = parse(html).firstElementChild;
  const current = document.getElementById(id);
  if (!current) return waiting.set(id, fresh);
  morph(current, fresh);
  htmx.process(current);
}

export function arrange(layout) {
  for (const part of document.querySelectorAll("[data-version]")) {
    if (!(part.id in layout)) part.remove();
  }
  const last = {};
  for (const [id, region] of Object.entries(layout)) {
    const part = document.getElementById(id) ?? waiting.get(id);
    const parent = document.querySelector(`[data-region=${region}]`);
    const place = last[region] ? last[region].nextElementSibling : parent.firstElementChild;
    if (part !== place) parent.insertBefore(part, place);
    if (waiting.delete(id)) htmx.process(part);
    last[region] = part;
  }
}

function morph(current, fresh) {
  if (current.isEqualNode(fresh)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) return void (current.nodeValue = fresh.nodeValue);
  if (current.matches("[data-streaming]") && fresh.matches("[data-streaming]")) return;
  streams.delete(current);
  for (const name of new Set([...current.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || (name === "hidden" && current.matches("[data-skip]")) || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
  morphChildren(current, [...current.childNodes], [...fresh.childNodes], null);
}

// Makes a run of siblings, which ends at `end`, look like `wanted`. Returns the new run.
function morphChildren(parent, present, wanted, end) {
  const result = [];
  for (const node of wanted) {
    const isElement = node.nodeType === Node.ELEMENT_NODE;
    // A keyed element is looked for further on. Anything else must be next, bar white space.
    const index = present.findIndex((old) => (node.dataset?.key ? old.dataset?.key === node.dataset.key : !isElement || !isBlank(old)));
    const match = present[index];
    if (match && kindOf(match) === kindOf(node)) {
      for (const skipped of present.splice(0, index + 1).slice(0, -1)) skipped.remove();
      morph(match, node);
      result.push(match);
    } else {
      result.push(parent.insertBefore(node, present[0] ?? end));
    }
  }
  for (const left of present) left.remove();
  return result;
}

function isBlank(node) {
  return node.nodeType === Node.TEXT_NODE && !node.nodeValue.trim();
}

function kindOf(node) {
  return `${node.nodeName} ${node.dataset?.key} ${node.getAttribute?.("hx-post")}`;
}

export function stream({ turn, reset, blocks, open, code, tail, reason }) {
  const words = document.querySelector(`#turn-${turn} > [data-streaming]`);
  if (!words) return;
  if (reason !== undefined) return void (words.dataset.reason = reason);
  if (reset || !streams.has(words)) {
    const end = Object.assign(document.createElement("p"), { className: "tail", dir: "auto" });
    streams.get(words)?.end.remove();
    streams.set(words, { open: [...words.childNodes], tail: "", end });
    words.append(end);
  }
  const state = streams.get(words);
  if (open !== undefined) {
    const finished = [...parse(blocks).childNodes];
    const wanted = [...finished, ...parse(open).childNodes];
    state.open = morphChildren(words, state.open, wanted, state.end).slice(finished.length);
    Object.assign(state, { tail: "", code });
  }
  state.tail += tail;
  showTail(state);
}

// A rough look at the line being written, until the server renders it.
function showTail({ end, tail: text, code: inCode }) {
  const [, marker = "", rest] = inCode ? [, "", text] : text.match(/^(#+ |[-*] |> )?(.*)$/s);
  end.className = `tail ${inCode ? "mono" : { "#": "heading", "-": "item", "*": "item" }[marker[0]] ?? ""}`;
  const pieces = inCode ? [rest] : rest.split(MARKED);
  const nodes = pieces.map((piece, index) => {
    if (index % 2 === 0) return document.createTextNode(piece);
    const node = document.createElement(piece[0] === "`" ? "code" : "strong");
    node.textContent = piece.replace(piece[0] === "`" ? /`/g : /^\*\*|\*\*?$/g, "");
    return node;
  });
  end.replaceChildren(...nodes);
}
