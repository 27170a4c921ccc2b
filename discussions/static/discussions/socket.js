// Keeps one socket open. Each time it connects, the server sends whatever the page lacks.

const SIGNED_OUT = 4401;
const BLINDFOLDED = 4403;
const NOT_FOUND = 4404;
const REPORT_EVERY = 20;
const LONGEST_PAUSE = 3000;

export function watch(path, { versions, onChanges, onAccess, onTrouble, onGone }) {
  let failures = 0;
  let refusedBefore = false;

  function connect() {
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
    let last, reported;
    let slices = "";
    // A change that is too large for one frame comes as slices of its JSON.
    function whole(change) {
      if (change.slice === undefined) return [change];
      slices += change.slice;
      if (change.more) return [];
      [change, slices] = [JSON.parse(slices), ""];
      return [change];
    }
    socket.onopen = () => socket.send(JSON.stringify({ has: versions() }));
    socket.onmessage = (event) => {
      const { n, changes, access } = JSON.parse(event.data);
      if (access) return onAccess(access);
      if (n > last + 1) return socket.close();
      [last, failures, refusedBefore] = [n, 0, false];
      onTrouble("");
      if (!(n - reported < REPORT_EVERY)) socket.send(JSON.stringify({ seen: (reported = n) }));
      onChanges(changes.flatMap(whole));
    };
    socket.onclose = ({ code }) => {
      if (code === BLINDFOLDED) return location.reload();
      if (code === NOT_FOUND) return onGone();
      // Changing one's password replaces the cookie, so the next socket may be let in.
      if (code === SIGNED_OUT && refusedBefore) return signOut();
      refusedBefore = code === SIGNED_OUT;
      if (failures) onTrouble("The connection was lost. Nothing said is lost, and this page will catch up by itself.");
      setTimeout(connect, Math.min(LONGEST_PAUSE, 200 * 2 ** failures++) * (0.5 + Math.random() / 2));
    };
  }

  function signOut() {
    onAccess("none");
    onTrouble("You have been signed out. Reload the page to sign in.");
  }

  connect();
}
