// What every canvas shares. The scripts are joined into one, in the order that document.py gives.
"use strict";

const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const ABOUT = DATA.about;
const SIDES = ["blue", "red"];
const COLOR = Object.fromEntries(
  "page card floor line text faint blue red puck forecast good warning fault reload"
    .split(" ")
    .map((name) => [name, getComputedStyle(document.body).getPropertyValue(`--${name}`).trim()]),
);
const PHASE_COLOR = { playing: COLOR.good, holding: COLOR.warning, fault: COLOR.fault, starting: COLOR.blue, landing: COLOR.blue };

const known = Number.isFinite;
const fixed = (value, digits, unit = "") => (known(value) ? (+value.toFixed(digits)).toFixed(digits).replace("-", "−") + unit : "–");
const faded = (color, alpha) => color + Math.round(255 * alpha).toString(16).padStart(2, "0");

function say(element, words, color = "") {
  if (element.textContent !== words) element.textContent = words;
  element.style.color = color;
}

// The same, with what stands between backquotes set as a command.
function sayWithCode(element, words) {
  if (element.dataset.words === words) return;
  element.dataset.words = words;
  const asCode = (text) => Object.assign(document.createElement("code"), { textContent: text });
  element.replaceChildren(...words.split("`").map((text, at) => (at % 2 ? asCode(text) : text)));
}

function clockText(seconds, digits = 2) {
  const rounded = Number(seconds.toFixed(digits));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0")}`;
}

// A cleared canvas, drawn on in the units that `map` sets. Line widths and text stay in pixels.
class Sheet {
  constructor(canvas) {
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const size = [this.width, this.height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    this.pen = canvas.getContext("2d");
    this.pen.reset();
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.lineCap = this.pen.lineJoin = "round";
  }

  // Puts [least, greatest] of x and of y on a rectangle of pixels, with y upwards.
  map([x0, x1], [y0, y1], left, top, width, height) {
    const [scaleX, scaleY] = [width / (x1 - x0), height / (y1 - y0)];
    this.scale = scaleX;
    this.pixel = ([x, y]) => [left + (x - x0) * scaleX, top + (y1 - y) * scaleY];
    this.point = ([across, down]) => [x0 + (across - left) / scaleX, y1 - (down - top) / scaleY];
  }

  // The same, undistorted and centred, with room for axes and a legend, and `beside` pixels to its right.
  fit(xs, ys, beside = 0) {
    const [left, top, bottom] = [34, 16, 44];
    const [across, down] = [this.width - left - beside - 4, this.height - top - bottom];
    const scale = Math.max(Math.min(across / (xs[1] - xs[0]), down / (ys[1] - ys[0])), 1);
    const [width, height] = [scale * (xs[1] - xs[0]), scale * (ys[1] - ys[0])];
    this.map(xs, ys, left + (across - width) / 2, top + (down - height) / 2, width, height);
  }

  // Numbers in metres below and to the left of this rectangle. Returns them, for x and for y.
  axes(xs, ys) {
    const step = [0.1, 0.2, 0.5, 1, 2, 5].find((metres) => metres * this.scale > 48) ?? 10;
    const ticks = [xs, ys].map(([low, high]) => {
      const first = Math.ceil(low / step - 1e-9);
      return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step);
    });
    const [[left, bottom], [right, top]] = [this.pixel([xs[0], ys[0]]), this.pixel([xs[1], ys[1]])];
    for (const x of ticks[0]) this.text(fixed(x, 1), [this.pixel([x, 0])[0], bottom + 11], COLOR.faint, "center", 11);
    for (const y of ticks[1]) this.text(fixed(y, 1), [left - 5, this.pixel([0, y])[1]], COLOR.faint, "right", 11);
    this.text("x, m", [right, bottom + 24], COLOR.faint, "right", 11);
    this.text("y, m", [left, top - 9], COLOR.faint, "left", 11);
    return ticks;
  }

  paint({ fill, stroke, width = 1.5, dash = [] }) {
    Object.assign(this.pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
    this.pen.setLineDash(dash);
    if (fill) this.pen.fill();
    if (stroke) this.pen.stroke();
  }

  // It breaks wherever a point is not known.
  line(points, style) {
    this.pen.beginPath();
    let drawing = false;
    for (const point of points) {
      const visible = point.every(known);
      if (visible) this.pen[drawing ? "lineTo" : "moveTo"](...this.pixel(point));
      drawing = visible;
    }
    this.paint(style);
  }

  trail(points, color, width) {
    const step = Math.max(Math.ceil(points.length / 12), 1);
    this.pen.lineCap = "butt";
    for (let first = 0; first < points.length; first += step) {
      const alpha = 0.8 * Math.min((first + step) / points.length, 1);
      this.line(points.slice(first, first + step + 1), { stroke: faded(color, alpha), width });
    }
    this.pen.lineCap = "round";
  }

  box([x0, x1], [y0, y1], style) {
    const [[left, top], [right, bottom]] = [this.pixel([x0, y1]), this.pixel([x1, y0])];
    this.pen.beginPath();
    this.pen.roundRect(left, top, right - left, bottom - top, style.radius ?? 0);
    this.paint(style);
  }

  disc(centre, radius, style) {
    this.pen.beginPath();
    this.pen.arc(...this.pixel(centre), radius * this.scale, 0, 2 * Math.PI);
    this.paint(style);
  }

  cross(centre, color) {
    const [[x, y], arm] = [centre, 7 / this.scale];
    this.line([[x - arm, y - arm], [x + arm, y + arm], [NaN], [x - arm, y + arm], [x + arm, y - arm]], { stroke: color, width: 2.5 });
  }

  text(words, pixel, color = COLOR.faint, align = "center", size = 12) {
    Object.assign(this.pen, { fillStyle: color, textAlign: align, textBaseline: "middle", font: `${size}px system-ui, sans-serif` });
    Object.assign(this.pen, { strokeStyle: faded(COLOR.page, 0.7), lineWidth: 3 }); // so that it reads over anything
    this.pen.setLineDash([]);
    this.pen.strokeText(words, ...pixel);
    this.pen.fillText(words, ...pixel);
  }

  // Entries that do not fit are left out.
  legend(entries) {
    let left = 4;
    this.pen.font = "12px system-ui, sans-serif";
    for (const [words, color] of entries) {
      const { width } = this.pen.measureText(words);
      if (left + width > this.width) return;
      this.text(words, [left, this.height - 7], color, "left");
      left += width + 18;
    }
  }
}
