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
const place = (row, name) => [row?.[`${name}_x`], row?.[`${name}_y`]];
const since = (rows, seconds) => rows.filter((row) => row.time >= rows.at(-1).time - seconds);
const faded = (color, alpha) => color + Math.round(255 * alpha).toString(16).padStart(2, "0");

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

  // The same, undistorted and centred in the leftmost `share` of the canvas.
  fit(xs, ys, share = 1) {
    const scale = Math.max(Math.min((share * this.width) / (xs[1] - xs[0]), (this.height - 44) / (ys[1] - ys[0])), 1);
    const [width, height] = [scale * (xs[1] - xs[0]), scale * (ys[1] - ys[0])];
    this.map(xs, ys, (share * this.width - width) / 2, (this.height - height) / 2, width, height);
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
    this.pen.fillText(words, ...pixel);
  }

  legend(entries) {
    let left = 12;
    for (const [words, color] of entries) {
      this.text(words, [left, this.height - 9], color, "left");
      left += this.pen.measureText(words).width + 22;
    }
  }
}
