// The cursor, the controls that move it, and the picture at it.

const tape = new Tape(redraw);
const timeline = new Timeline(byId("timeline"), tape, seek);

let cursor = 0;
let mode = ABOUT.live ? "following" : "opening"; // or "playing" or "paused"
let drawnAt = 0;
let drawing = false;
let stage;

function redraw() {
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
}

function seek(time) {
  [cursor, mode] = [Math.min(Math.max(time, tape.start), tape.end), "paused"];
  redraw();
}

function moveCursor(now) {
  if (mode === "opening") { // at the start of play, once that has been read
    const play = tape.marks.find((mark) => mark.state === "playing" && mark.time < tape.end);
    cursor = play ? play.time + 0.02 : (tape.index[0] ?? {}).start ?? tape.recent[0]?.time ?? 0;
    if (play || tape.progress === 1) mode = "paused";
  }
  if (mode === "playing") {
    cursor += (Math.min(now - drawnAt, 200) / 1000) * byId("speed").value;
    if (cursor >= tape.end) mode = ABOUT.live ? "following" : "paused";
    redraw();
  }
  cursor = mode === "following" ? tape.end : Math.min(cursor, tape.end);
  drawnAt = now;
}

function draw(now) {
  drawing = false;
  moveCursor(now);
  say(byId("play"), ["playing", "following"].includes(mode) ? (ABOUT.live ? "Freeze" : "Pause") : "Play");
  byId("follow").classList.toggle("on", mode === "following");
  const reading = !ABOUT.live && tape.progress < 1 && `reading, ${Math.round(100 * tape.progress)} %`;
  const thinned = ABOUT.stride > 1 && `1 frame in ${ABOUT.stride}, but all near a fault`;
  say(byId("note"), [reading, thinned, tape.flaw].filter(Boolean).join("; "));
  const title = [!ABOUT.live && isTakenOver(tape, Infinity) && "the guardian's log", ABOUT.game, ABOUT.mock && "mock", ABOUT.title];
  say(byId("title"), (byId("title").title = document.title = title.filter(Boolean).join(" · ")));
  timeline.draw(cursor);
  listEvents(tape, seek);

  const rows = rowsAtCursor();
  const status = statusAt(tape, cursor, rows ?? []);
  if (rows || ABOUT.live) showStatus(tape, status, cursor, mode === "following");
  if (!rows) return;
  say(byId("clock"), `${clockText(cursor)} of ${clockText(tape.end)}\u2002frame ${fixed(rows.at(-1)?.frame, 0)}`);
  GAME.draw((stage = new Sheet(byId("stage"))), rows, ABOUT.rules, "action");
  if (ABOUT.replay) {
    GAME.draw(new Sheet(byId("replay-stage")), rows, ABOUT.replay.rules, "replayed_action");
    showAgreement(tape, cursor);
  }
  showFigures(rows, cursor, status);
}

// The last few seconds of rows, or null while they are on their way. In a gap, an empty row stands for now.
function rowsAtCursor() {
  const past = tape.around(cursor - WINDOW_S, cursor)?.filter((row) => row.time <= cursor);
  if (!past) return null;
  const [rows, last] = [since(past, WINDOW_S), past.at(-1)];
  return cursor - last?.time > STALE_S ? [...rows, { time: cursor, frame: last.frame, timer: 1 }] : rows;
}

function step(direction) {
  const times = (tape.around(cursor - 1, cursor) ?? []).map((row) => row.time);
  const here = times.findLast((time) => time <= cursor) ?? cursor;
  seek((direction > 0 ? times.find((time) => time > here) : times.findLast((time) => time < here)) ?? cursor);
}

function jump(direction) {
  const gaps = tape.marks.filter(isFlagged).map((mark) => [direction * (mark.time - cursor), mark.time]);
  const ahead = gaps.filter(([gap]) => gap > 0).sort(([one], [other]) => one - other);
  seek(ahead[0]?.[1] ?? cursor);
}

const CONTROLS = {
  back: () => step(-1),
  forward: () => step(1),
  earlier: () => jump(-1),
  later: () => jump(1),
  play() {
    if (cursor >= tape.end && mode === "paused" && !ABOUT.live) cursor = 0;
    [mode, drawnAt] = [["playing", "following"].includes(mode) ? "paused" : "playing", performance.now()];
  },
  follow: () => (ABOUT.live ? (mode = "following") : seek(tape.end)),
  past: () => CONTROLS.follow(),
  projector: () => (location.hash = location.hash === "#projector" ? "" : "projector"), // so that it outlasts a reload
  start: () => byId("start").hidden || (CONTROLS.follow(), order("start")),
  stop: () => ABOUT.live && order("stop"),
};
const KEYS = {
  arrowleft: "back", arrowright: "forward", pageup: "earlier", pagedown: "later", end: "follow", k: "play", p: "projector",
  enter: "start", s: "stop", " ": ABOUT.live ? "stop" : "play", // as in the daemon's terminal
};

for (const [id, act] of Object.entries(CONTROLS)) byId(id).onclick = () => (act(), redraw());
// Only the keyboard leaves the focus on a button, so that Enter does not repeat the last click.
onmousedown = (event) => event.target.closest("button") && event.preventDefault();
onkeydown = (event) => {
  const control = KEYS[event.key.toLowerCase()];
  if (!control || event.ctrlKey || event.altKey || event.metaKey) return;
  if (event.key === "Enter" && event.target !== document.body) return;
  event.preventDefault();
  if (!(event.repeat && control === "stop")) CONTROLS[control]();
  redraw();
};
onkeyup = (event) => event.key === " " && event.preventDefault(); // or it would press a focused button too
onhashchange = () => document.body.classList.toggle("projector", location.hash === "#projector");
new ResizeObserver(redraw).observe(byId("stage"));

// Only the newest point is sent, and only once the last has arrived.
let handAt = null;
let sending = false;

async function moveHand(event) {
  handAt = stage?.point([event.offsetX, event.offsetY]);
  while (handAt && !sending) {
    const [x, y] = handAt.map((value) => value.toFixed(4));
    [handAt, sending] = [null, true];
    await fetch(`hand?x=${x}&y=${y}`, { method: "POST" }).catch(() => {});
    sending = false;
  }
}

if (ABOUT.hand) {
  document.body.classList.add("hand");
  byId("stage").onpointerdown = byId("stage").onpointermove = moveHand;
}
say(byId("score-kind"), GAME.scoreKind);
say(byId("chart-title"), GAME.chartTitle);
say(byId("original-caption"), ABOUT.replay ? "As logged" : ABOUT.hand ? "Move the red mallet with the mouse or a finger" : "");
byId("replay").hidden = !ABOUT.replay;
document.body.classList.toggle("what-if", Boolean(ABOUT.replay));
byId("stop").hidden = byId("follow").hidden = !ABOUT.live;
onhashchange();
tape.load();
