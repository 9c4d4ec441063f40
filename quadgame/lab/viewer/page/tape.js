// The session's rows and marks, from the viewer's server or from the report's own data. See tape.py.

const WINDOW_S = 10; // of the past, for trails and charts
const CACHED_BLOCKS = 16;

async function unpack({ start, names, data }) {
  const packed = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = planes.length / 4 / names.length;
  const bytes = new Uint8Array(4);
  const value = new Float32Array(bytes.buffer);
  return Array.from({ length: count }, (_, at) => {
    const row = {};
    names.forEach((name, column) => {
      for (let byte = 0; byte < 4; byte++) bytes[byte] = planes[(4 * column + byte) * count + at];
      row[name] = value[0];
    });
    row.time += start;
    return row;
  });
}

const PATIENCE_MS = 8000;

// Null if the server has no such thing. It throws if the server has gone.
async function ask(path, method = "GET") {
  const reply = await fetch(path, { method, signal: AbortSignal.timeout(PATIENCE_MS) });
  return reply.status === 404 ? null : reply.json();
}

class Tape {
  index = [];
  marks = []; // in the order of time
  agreement = {};
  recent = []; // the newest rows of a live game
  end = 0;
  progress = 0;
  connected = true;
  status = {}; // a live daemon's; empty while it does not answer
  #blocks = new Map(); // the latest used comes last

  constructor(onChange) {
    this.onChange = onChange;
  }

  async load() {
    if (DATA.news) return this.#take(DATA.news);
    for (;;) {
      const after = this.recent.at(-1)?.time ?? -1;
      try {
        await this.#take(await ask(`news?blocks=${this.index.length}&marks=${this.marks.length}&after=${after}`));
      } catch {
        this.connected = false;
        this.onChange();
      }
      await new Promise((wake) => setTimeout(wake, this.#pause()));
    }
  }

  // In ms. A log that has been read is still asked for, to notice when its viewer ends.
  #pause() {
    if (!this.connected || this.progress === 1) return 1000;
    return ABOUT.live && !document.hidden ? 12 : 150;
  }

  // Where the timeline begins. A daemon may have run for weeks before its viewer.
  get start() {
    return ABOUT.live ? Math.max((this.index[0]?.start ?? this.recent[0]?.time ?? this.end) - 60, 0) : 0;
  }

  async #take({ id, recent, index, marks, ...rest }) {
    if (id !== ABOUT.id) { // another daemon has started
      location.reload();
      return new Promise(() => {});
    }
    const fresh = recent ? await unpack(recent) : [];
    this.index = this.index.concat(index);
    if (marks.length) this.marks = this.marks.concat(marks).sort((one, other) => one.time - other.time);
    if (fresh.length) {
      const joins = fresh[0].time - this.recent.at(-1)?.time < 2; // or the page has slept
      this.recent = since((joins ? this.recent : []).concat(fresh), WINDOW_S + 2);
    }
    if (!ABOUT.live && this.index.length) this.recent = [];
    Object.assign(this, rest, { connected: true });
    this.end = Math.max(this.end, this.recent.at(-1)?.time ?? 0);
    this.onChange();
  }

  // The rows from `from` to `to`, and those of the blocks on either side. Null while any is on its way.
  around(from, to) {
    const recentFrom = this.recent[0]?.time ?? Infinity;
    const first = Math.max(this.index.findLastIndex((block) => block.start <= from), 0);
    const parts = [];
    for (let number = first; from < recentFrom && number < this.index.length; number++) {
      if (this.index[number].start >= recentFrom) break;
      parts.push(this.#block(number));
      if (this.index[number].start > to) break;
    }
    return parts.includes(null) ? null : parts.flat().filter((row) => row.time < recentFrom).concat(this.recent);
  }

  #block(number) {
    if (!this.#blocks.has(number)) {
      if (!this.connected) return [];
      Promise.resolve(DATA.blocks?.[number] ?? ask(`block?number=${number}`))
        .then((block) => (block ? unpack(block) : [])) // a live viewer forgets after an hour
        .then((rows) => this.#blocks.set(number, rows))
        .catch(() => (this.#blocks.delete(number), (this.connected = false)))
        .then(this.onChange);
    }
    const rows = this.#blocks.get(number) ?? null;
    this.#blocks.delete(number);
    this.#blocks.set(number, rows);
    if (this.#blocks.size > CACHED_BLOCKS) this.#blocks.delete(this.#blocks.keys().next().value);
    return rows;
  }

  lastMark(time, accept) {
    return this.marks.findLast((mark, at) => mark.time <= time && accept(mark, at));
  }
}
