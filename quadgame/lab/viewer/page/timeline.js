// The whole session: states as a band, events as flags above it, and the worst latency below.

const MARK_COLOR = {
  fault: COLOR.fault, warning: COLOR.warning, reload: COLOR.reload, correction: COLOR.text, goal: COLOR.puck, win: COLOR.good,
  difference: COLOR.forecast,
};
const isFlagged = (mark) => Object.hasOwn(MARK_COLOR, mark.kind);

class Timeline {
  #zoomed = null; // [from, to]
  #sheet;

  constructor(canvas, tape, seek) {
    Object.assign(this, { canvas, tape });
    const timeAt = (event) => this.#sheet.point([event.offsetX, 0])[0];
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      const gap = (mark) => Math.abs(mark.time - timeAt(event)) * this.#sheet.scale;
      const near = tape.marks.filter((mark) => isFlagged(mark) && gap(mark) < 6);
      near.sort((one, other) => (other.kind === "fault") - (one.kind === "fault") || gap(one) - gap(other));
      seek(near[0]?.time ?? timeAt(event));
    };
    canvas.onpointermove = (event) => event.buttons && seek(timeAt(event));
    canvas.onwheel = (event) => {
      event.preventDefault();
      const [from, to] = this.#span().map((end) => timeAt(event) + (end - timeAt(event)) * 1.002 ** event.deltaY);
      if (to - from > 0.5) this.#zoomed = to - from < tape.end - tape.start ? [from, to] : null;
      tape.onChange();
    };
  }

  #span() {
    return this.#zoomed ?? [this.tape.start, Math.max(this.tape.end / (this.tape.progress || 1), 1)];
  }

  draw(time) {
    const { tape } = this;
    let [from, to] = this.#span();
    if (this.#zoomed && (time < from || time > to)) [from, to] = this.#zoomed = [time - (to - from) / 2, time + (to - from) / 2];
    const sheet = (this.#sheet = new Sheet(this.canvas));
    sheet.map([from, to], [0, 1], 8, 0, sheet.width - 16, sheet.height - 16);
    sheet.box([from, to], [0, 0.72], { fill: COLOR.card });

    const states = tape.marks.filter((mark) => mark.kind === "state");
    states.forEach((mark, at) => {
      sheet.box([mark.time, states[at + 1]?.time ?? tape.end], [0.56, 0.72], { fill: PHASE_COLOR[mark.state] ?? COLOR.line });
    });
    const worst = new Map(); // by pixel
    for (const block of tape.index) {
      for (const [at, latency] of block.peaks) {
        const across = Math.round(sheet.scale * at);
        if (at >= from && at <= to && !(worst.get(across) > latency)) worst.set(across, latency);
      }
    }
    for (const late of [false, true]) {
      const peaks = [...worst].filter(([, latency]) => latency > ABOUT.deadline_ms === late);
      const bars = peaks.flatMap(([across, latency]) => {
        const at = across / sheet.scale;
        return [[at, 0.02], [at, 0.02 + 0.45 * Math.min(latency / ABOUT.deadline_ms, 1)], [NaN]];
      });
      sheet.line(bars, { stroke: late ? COLOR.warning : faded(COLOR.faint, 0.6) });
    }
    for (const kind of Object.keys(MARK_COLOR).reverse()) {
      for (const { time: at, side } of tape.marks.filter((mark) => mark.kind === kind)) {
        const [half, color] = [6 / sheet.scale, kind === "goal" ? COLOR[side] : MARK_COLOR[kind]];
        if (kind === "goal") sheet.disc([at, 0.87], 0.7 * half, { fill: color });
        else sheet.line([[at - half, 0.98], [at + half, 0.98], [at, 0.74]], { fill: color });
      }
    }
    const step = [0.1, 0.5, 1, 2, 5, 10, 30, 60, 300, 600, 1800].find((seconds) => seconds * sheet.scale > 70) ?? 7200;
    for (let at = Math.max(Math.ceil(from / step), 1) * step; at < to - 15 / sheet.scale; at += step) {
      sheet.text(clockText(at, step < 1 ? 1 : 0), [sheet.pixel([at, 0])[0], sheet.height - 6], COLOR.faint, "center", 11);
    }
    sheet.line([[time, 0], [time, 1]], { stroke: COLOR.text, width: 2 });
  }
}
