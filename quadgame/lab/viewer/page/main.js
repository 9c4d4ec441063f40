// The cursor, the controls that move it, and the picture at it.

const tape = new Tape(redraw);
const timeline = new Timeline(byId("timeline"), tape, seek);
const hasReplay = Object.keys(ABOUT.replay ?? {}).length > 0;
const SLACK_S = 0.0005; // rows' times are rounded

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
  [cursor, mode] = [Math.min(Math.max(time, 0), tape.end), "paused"];
  redraw();
}

function moveCursor(now) {
  if (mode === "opening") { // at the start of play, once that has been read
    const play = tape.marks.find((mark) => phaseOf(mark) === "playing" && mark.kind === "state" && mark.time < tape.end);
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
  say(byId("play"), ["playing", "following"].includes(mode) ? "Pause" : "Play");
  byId("follow").classList.toggle("on", mode === "following");
  const reading = !ABOUT.live && tape.progress < 1 && `reading, ${Math.round(100 * tape.progress)} %`;
  const thinned = ABOUT.stride > 1 && `1 frame in ${ABOUT.stride}, but all near a fault`;
  say(byId("note"), [reading, thinned, tape.flaw].filter(Boolean).join("; "));
  timeline.draw(cursor);
  listEvents(tape, seek);
  showState(tape, cursor, mode === "following");

  const past = tape.around(cursor - WINDOW_S, cursor)?.filter((row) => row.time <= cursor + SLACK_S);
  if (!past) return;
  const rows = since(past, WINDOW_S);
  const frame = rows.at(-1)?.frame;
  say(byId("clock"), `${clockText(cursor)} of ${clockText(tape.end)}\u2002frame ${fixed(frame, 0)}`);
  GAME.draw((stage = new Sheet(byId("stage"))), rows, "action");
  if (hasReplay) {
    GAME.draw(new Sheet(byId("replay-stage")), rows, "replayed_action");
    showReplay(rows);
  }
  showScore(tape, rows, cursor);
  showFigures(rows, cursor);
}

function step(direction) {
  const rows = tape.around(cursor - 1, cursor) ?? [];
  const here = rows.findLastIndex((row) => row.time <= cursor + SLACK_S);
  seek(rows[here + direction]?.time ?? cursor);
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
  projector: () => document.body.classList.toggle("projector"),
  stop: () => fetch("stop", { method: "POST" }),
};
const KEYS = { ArrowLeft: "back", ArrowRight: "forward", PageUp: "earlier", PageDown: "later", " ": "play", End: "follow", p: "projector" };

for (const [id, act] of Object.entries(CONTROLS)) byId(id).onclick = () => (act(), redraw());
onkeydown = (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  CONTROLS[KEYS[event.key]]();
  redraw();
};
onresize = redraw;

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
const title = [ABOUT.game, ABOUT.mock && "mock", ABOUT.title].filter(Boolean).join(" · ");
say(byId("title"), (document.title = title));
say(byId("score-kind"), GAME.scoreKind);
say(byId("chart-title"), GAME.chartTitle);
say(byId("original-caption"), hasReplay ? "As logged" : ABOUT.hand ? "Move the red mallet with the mouse or a finger" : "");
byId("replay").hidden = !hasReplay;
byId("stop").hidden = byId("follow").hidden = !ABOUT.live;
document.body.classList.toggle("projector", location.hash === "#projector");
tape.load();
