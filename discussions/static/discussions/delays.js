// Says what a running turn is waiting for, and offers to go on without one that holds up its round.

const SILENT_MS = 5_000;
const LONG_MS = 60_000;
// By the element of its words, which lasts for as long as the turn streams.
const clocks = new WeakMap();

function clockOf(words) {
  if (!clocks.has(words)) clocks.set(words, { began: performance.now(), heard: performance.now(), until: 0 });
  return clocks.get(words);
}

export function notice({ turn, tail, blocks, waiting, seconds }) {
  const words = document.querySelector(`#turn-${turn} > [data-streaming]`);
  if (!words) return;
  const clock = clockOf(words);
  if (waiting) Object.assign(clock, { waiting, until: performance.now() + seconds * 1000 });
  else if (tail || blocks) Object.assign(clock, { heard: performance.now(), until: 0 });
  if (waiting || words.dataset.waiting) show(words);
}

function show(words) {
  const [clock, now] = [clockOf(words), performance.now()];
  const left = Math.ceil((clock.until - now) / 1000);
  if (left > 0) words.dataset.waiting = `${clock.waiting[0].toUpperCase()}${clock.waiting.slice(1)}, ${left} s`;
  else delete words.dataset.waiting;
  // Once offered it stays, so that it does not vanish under the pointer.
  clock.holdsUp ||= left * 1000 > SILENT_MS || now - clock.heard > SILENT_MS || now - clock.began > LONG_MS;
  const offer = words.parentElement.querySelector("[data-skip]");
  if (offer?.hidden && clock.holdsUp) offer.hidden = false;
}

setInterval(() => document.querySelectorAll("[data-streaming]").forEach(show), 1000);
