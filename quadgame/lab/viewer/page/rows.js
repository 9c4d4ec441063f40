// What the rows up to the cursor say about a body, a command or a plan.

// A pose or a command stands for this long. A thinned report has fewer rows.
const STALE_S = 0.1 + 0.035 * ((ABOUT.stride ?? 1) - 1);
const PLAN_LASTS_S = 0.5 + STALE_S;

const place = (row, name) => [row?.[`${name}_x`], row?.[`${name}_y`]];
const since = (rows, seconds) => rows.filter((row) => row.time >= rows.at(-1).time - seconds);
const isBelieved = (row, name) => known(row[`${name}_x`]) && !row[`${name}_rejected`];

// The newest row that `accept` likes, unless it is older than `seconds`.
function newest(rows, accept, seconds = STALE_S) {
  const row = rows.findLast(accept);
  return row && rows.at(-1).time - row.time <= seconds ? row : undefined;
}

// `row` has the last pose that the daemon believed, or else the rejected one. `trouble` says why it is old.
function sighting(rows, name) {
  const believed = rows.findLast((row) => isBelieved(row, name));
  const frame = newest(rows, (row) => !row.timer);
  if (frame?.[`${name}_rejected`]) return { row: believed ?? frame, trouble: "pose rejected" };
  return { row: believed, trouble: believed && rows.at(-1).time - believed.time <= STALE_S ? "" : "not tracked" };
}

// The body's path, with a point every `every` seconds at most. It breaks where the body was not seen.
function pathOf(rows, name, every = 0) {
  const seen = rows.filter((row) => isBelieved(row, name));
  return seen.flatMap((row, at) => {
    const before = seen[at - 1] ?? row;
    if (row.time - before.time > STALE_S) return [[NaN], place(row, name)];
    const crowded = every && Math.floor(row.time / every) === Math.floor(before.time / every) && at < seen.length - 1;
    return crowded ? [] : [place(row, name)];
  });
}

function commandOf(rows, side) {
  const row = newest(rows, (one) => one[`${side}_source`]);
  return row && { row, mode: ABOUT.modes[row[`${side}_mode`]], source: ABOUT.sources[row[`${side}_source`]] };
}

// The newest row with a value in one of these columns of the side's, if the robot is following a plan.
function planOf(rows, side, ...columns) {
  if (commandOf(rows, side)?.source !== "planner") return undefined;
  return newest(rows, (row) => columns.some((column) => known(row[`${side}_${column}`])), PLAN_LASTS_S);
}
