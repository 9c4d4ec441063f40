// The cards, charts and list of events. Whatever comes from a log goes in as text, never as markup.

const LISTED_EVENTS = 2000; // the newest, besides every fault
const UNLISTED = ["planner", "info", "score", "replayed", "robot"];
const WORRYING = /^(fallback|pose rejected|not tracked|lost|miswired|blocked|low on battery|none sent|estop)/;

function cardFigures(rows, side, status) {
  const [command, { row, trouble }] = [commandOf(rows, side), sighting(rows, side)];
  const numbers = (source, name) => GAME.axes.map((axis) => fixed(source?.[`${name}_${axis}`], GAME.digits)).join(" ");
  const pose = { pose: trouble || "tracked", [GAME.axes.join(" ")]: numbers(row, side) };
  if (!ABOUT.driven.includes(side)) return { robot: "not driven", ...pose, ...GAME.figures(rows, side) };
  const shield = command?.row[`${side}_shielded`] ? ", shield" : "";
  return {
    robot: status.players[side].robot?.replaceAll("_", " ") ?? "–",
    ...pose,
    target: numbers(command?.row, `${side}_target`),
    mode: command?.mode ?? (AT_REST.includes(status.state) ? "off" : "none sent"),
    from: command ? command.source + shield : "–",
    ...GAME.figures(rows, side),
  };
}

function showFigures(rows, time, status) {
  for (const side of SIDES) {
    const list = byId(`${side}-card`).querySelector("dl");
    Object.entries(cardFigures(rows, side, status)).flat().forEach((words, at) => {
      const cell = list.children[at] ?? list.appendChild(document.createElement(at % 2 ? "dd" : "dt"));
      say(cell, words, at % 2 && WORRYING.test(words) ? COLOR.warning : "");
    });
  }
  const row = rows.findLast((one) => known(one.pose_age_ms));
  const age = Math.max(row?.pose_age_ms, 1000 * (time - row?.time));
  say(byId("pose-age"), `pose age ${fixed(age, 0, " ms")}`, age > 1000 * STALE_S ? COLOR.fault : "");
  say(byId("chart-figure"), GAME.chartFigure(rows));
  drawChart(byId("chart"), rows, time, GAME.chartLines, GAME.chartRange);
  const latencies = SIDES.map((side) => [`${side}_latency_ms`, COLOR[side]]);
  drawChart(byId("latency"), rows, time, latencies, [0, ABOUT.deadline_ms], ABOUT.deadline_ms);
}

function showAgreement(tape, time) {
  const lines = Object.entries(tape.agreement).map(([side, { plans, same, failed }]) => {
    const isPlanner = (mark) => mark.kind === "replayed" && mark.side === side;
    const planner = tape.lastMark(time, isPlanner) ?? tape.marks.find(isPlanner);
    if (!planner) return `${side}: not run again`;
    const share = `${Math.floor((100 * same) / plans)} % the same in ${tape.progress < 1 ? "the first" : "all"} ${plans} plans`;
    return `${side} ${planner.text}: ${share}${failed ? `, and it failed in ${failed}` : ""}`;
  });
  const changes = ABOUT.replay.changes.join(", ");
  say(byId("replay-caption"), [changes ? `Replayed with ${changes}` : "Replayed", ...lines].join("\n"));
}

const listed = new WeakSet();
let listedCount = 0;

function listEvents(tape, seek) {
  if (listedCount === tape.marks.length) return;
  const list = byId("events");
  for (const mark of tape.marks.filter((one) => !listed.has(one))) {
    listed.add(mark);
    const inLanding = mark.robot === "not_ready" && tape.lastMark(mark.time, (one) => one.state)?.state === "landing";
    if (UNLISTED.includes(mark.kind) && !inLanding) continue; // at other times, a robot's trouble is a fault
    const [item, button] = ["li", "button"].map((tag) => document.createElement(tag));
    const lead = { fault: "fault: ", reload: `${mark.side} reloads ` }[mark.kind] ?? "";
    const color = MARK_COLOR[mark.kind] ?? (mark.kind === "state" ? COLOR.text : COLOR.faint);
    say(button, `${clockText(mark.time, 1)}\u2002${lead}${mark.text}`, color);
    button.onclick = () => seek(mark.time);
    item.className = mark.kind;
    item.append(button);
    list.prepend(item);
    if (list.children.length > LISTED_EVENTS) [...list.children].findLast((old) => old.className !== "fault")?.remove();
  }
  listedCount = tape.marks.length;
}
