"use strict";
// The calibration page. Points are in the picture's pixels, and may lie outside it.

const STEPS = [
  ["-x-y", "Click the corner of the playing surface at blue's end, on blue's right as it faces red. If a corner is rounded, click where the walls would meet."],
  ["+x-y", "Click the corner at red's end of the same long wall."],
  ["+x+y", "Click the other corner at red's end."],
  ["-x+y", "Click the last corner, at blue's end."],
  ["puck", "Click the puck."],
  ["blue", "Click the coloured part of blue's mallet."],
  ["red", "Click the coloured part of red's mallet."],
];
const READY = "Move the puck about, and watch its ring. Drag a point to correct it. Then save.";
const MARGIN = 0.08; // of the picture, for corners that it does not show

const byId = (id) => document.getElementById(id);
const points = []; // one for each step so far; null for a skipped red
let width = 640, outline = null, dragged = -1, latest = 0, closed = false;

function shape(kind, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", kind);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function element(kind, ...children) {
  const made = document.createElement(kind);
  made.append(...children);
  return made;
}

async function ask(path, body) {
  try {
    return await (await fetch(path, body && { method: "POST", body: JSON.stringify(body) })).json();
  } catch {
    return { error: "The command has ended; see its terminal." };
  }
}

function drawMarks() {
  const corners = points.slice(0, 4);
  const marks = [shape(corners.length < 4 ? "polyline" : "polygon", { points: (outline ?? corners).join(" ") })];
  points.forEach((point, index) => {
    if (!point) return;
    const [x, y] = point;
    marks.push(shape("circle", { cx: x, cy: y, r: width / 200 }));
    marks.push(shape("text", { x: x + width / 90, y: y - width / 90, "font-size": width / 55 }, STEPS[index][0]));
  });
  byId("marks").replaceChildren(...marks);
  byId("prompt").textContent = STEPS[points.length]?.[1] ?? (outline ? READY : "Drag a point to correct it.");
  byId("undo").disabled = !points.length;
  byId("skip").disabled = points.length !== STEPS.length - 1;
  byId("save").disabled = !outline;
}

function showResult(result) {
  outline = result.outline ?? null;
  byId("error").textContent = result.error ?? "";
  for (const list of ["found", "warnings"]) {
    byId(list).replaceChildren(...(result[list] ?? []).map((line) => element("li", line)));
  }
  drawMarks();
}

async function calibrate() {
  const mine = ++latest;
  showResult({});
  if (points.length < STEPS.length) return;
  byId("prompt").textContent = "Calibrating. The first time, this can take half a minute.";
  const shown = STEPS.map(([name], index) => [name, points[index]]).slice(4).filter(([, point]) => point);
  const result = await ask("calibrate", {
    corners: points.slice(0, 4),
    bodies: Object.fromEntries(shown),
    heights: Object.fromEntries(shown.map(([name]) => [name, byId(name).value / 1000])),
    camera_height: byId("camera").value / 1000 || null,
  });
  if (mine === latest) showResult(result);
}

function showState(state) {
  const [w, h] = state.size, bodies = Object.entries(state.bodies);
  width = w;
  byId("stage").setAttribute("viewBox", [-MARGIN * w, -MARGIN * h, (1 + 2 * MARGIN) * w, (1 + 2 * MARGIN) * h].join(" "));
  for (const [name, value] of [["href", state.picture], ["width", w], ["height", h]]) byId("picture").setAttribute(name, value);
  const rings = bodies.filter(([, body]) => body.outline).map(([, body]) => shape("polygon", { points: body.outline.join(" ") }));
  if (state.hand) rings.push(shape("polygon", { points: state.hand.join(" "), class: "hand" }));
  byId("tracks").replaceChildren(...rings);
  byId("figures").replaceChildren(...bodies.map(([name, body]) => {
    const figures = ["x", "y", "noise", "fit", "gap"].map((key) => body[key]?.toFixed(1) ?? "-");
    return element("tr", ...[name, ...figures, `${Math.round(100 * body.seen)}%`].map((text) => element("td", text)));
  }));
  byId("live").hidden = !bodies.length;
  byId("hand").hidden = !state.hand;
}

async function follow() {
  while (!closed) {
    const state = await ask("state");
    if (closed) return;
    if (state.error) byId("error").textContent = state.error;
    else showState(state);
    await new Promise((resolve) => setTimeout(resolve, state.error ? 1000 : 50));
  }
}

function pixelOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("stage").getScreenCTM().inverse());
  return [Math.round(10 * x) / 10, Math.round(10 * y) / 10];
}

byId("stage").onpointerdown = (event) => {
  if (closed) return;
  const [x, y] = pixelOf(event);
  dragged = points.findIndex((point) => point && Math.hypot(point[0] - x, point[1] - y) < width / 70);
  if (dragged < 0 && points.length < STEPS.length) dragged = points.push([x, y]) - 1;
  if (dragged < 0) return;
  byId("stage").setPointerCapture(event.pointerId);
  if (outline) ask("pause", {}); // back to the picture that was clicked
  showResult({});
};
byId("stage").onpointermove = (event) => {
  const [x, y] = pixelOf(event), half = width / 40;
  byId("zoom").setAttribute("viewBox", [x - half, y - half, 2 * half, 2 * half].join(" "));
  byId("cross").setAttribute("d", `M${x - half},${y}h${2 * half}M${x},${y - half}v${2 * half}`);
  if (dragged < 0) return;
  points[dragged] = [x, y];
  drawMarks();
};
byId("stage").onpointerup = () => {
  if (dragged >= 0) calibrate();
  dragged = -1;
};
byId("undo").onclick = async () => {
  points.pop();
  await ask("retake", {});
  calibrate();
};
byId("skip").onclick = () => {
  points.push(null);
  calibrate();
};
byId("heights").onchange = calibrate;
byId("save").onclick = async () => {
  const result = await ask("save", {});
  byId("error").textContent = result.error ?? "";
  if (!result.saved) return;
  closed = true;
  byId("prompt").textContent = `Saved as ${result.saved}. You can close this page.`;
  for (const control of document.querySelectorAll("button, input")) control.disabled = true;
};

drawMarks();
follow();
