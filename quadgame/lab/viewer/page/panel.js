// All that is words and figures. Whatever comes from a log goes in as text, never as markup.

const LISTED_EVENTS = 2000; // the newest, besides every fault

function say(element, words, color = "") {
  if (element.textContent !== words) element.textContent = words;
  element.style.color = color;
}

function showScore(tape, rows, time) {
  for (const side of SIDES) {
    const planner = tape.lastMark(time, (mark) => mark.side === side && ["planner", "reload"].includes(mark.kind));
    say(byId(`${side}-name`), planner?.text ?? (ABOUT.hand && side === "red" ? "you" : side));
    say(byId(`${side}-score`), GAME.score(rows.at(-1), side));
  }
}

function showState(tape, time, following) {
  const state = tape.lastMark(time, (mark) => mark.kind === "state");
  const phase = phaseOf(state);
  say(byId("state"), phase);
  byId("state").style.background = PHASE_COLOR[phase] ?? COLOR.faint;
  const cleared = tape.lastMark(time, (mark) => mark.kind === "state" && phaseOf(mark) === "idle");
  const fault = tape.lastMark(time, (mark) => mark.kind === "fault" && !(mark.time < cleared?.time));
  const banner = byId("banner");
  if (!tape.connected) say(banner, "The viewer has ended; this picture is not live.", COLOR.warning);
  else if (following && !tape.status.state) say(banner, "The daemon does not answer.", COLOR.warning);
  else if (fault) say(banner, `Fault: ${fault.text}`, COLOR.fault);
  else if (phase === "holding") say(banner, state.text, COLOR.warning);
  else say(banner, (following && tape.status.refusals[0]) || "", COLOR.faint);
}

function showFigures(rows, time) {
  const row = rows.at(-1) ?? {};
  for (const side of SIDES) {
    const source = ABOUT.sources[row[`${side}_source`]];
    const figures = {
      command: source === undefined ? "not driven" : (source || "–") + (row[`${side}_shielded`] ? ", shield" : ""),
      latency: fixed(row[`${side}_latency_ms`], 2, " ms"),
      ...GAME.figures(rows, side),
    };
    const list = byId(`${side}-card`).querySelector("dl");
    Object.entries(figures).flat().forEach((words, at) => {
      const cell = list.children[at] ?? list.appendChild(document.createElement(at % 2 ? "dd" : "dt"));
      say(cell, words, words.startsWith("fallback") ? COLOR.warning : "");
    });
  }
  const age = Math.max(row.pose_age_ms, 1000 * (time - row.time));
  say(byId("pose-age"), `pose age ${fixed(age, 0, " ms")}`, age > 100 ? COLOR.fault : "");
  say(byId("chart-figure"), GAME.chartFigure(rows));
  drawChart(byId("chart"), rows, time, GAME.chartLines, GAME.chartRange);
  const latencies = SIDES.map((side) => [`${side}_latency_ms`, COLOR[side]]);
  drawChart(byId("latency"), rows, time, latencies, [0, ABOUT.deadline_ms], ABOUT.deadline_ms);
}

function showReplay(rows) {
  const verdicts = Object.entries(ABOUT.replay).map(([side, planner]) => {
    const columns = GAME.actionColumns.map((name) => [`${side}_${name}`, `${side}_replayed_${name}`]);
    const plans = rows.filter((row) => known(row[columns[0][1]]));
    const same = plans.filter((row) => columns.every(([logged, replayed]) => Math.abs(row[logged] - row[replayed]) < 0.005));
    return `${side} ${planner}, ${fixed((100 * same.length) / plans.length, 0, " %")} the same`;
  });
  say(byId("replay-caption"), `Replayed: ${verdicts.join("; ")}`);
}

let listed = 0;

function listEvents(tape, seek) {
  const list = byId("events");
  for (const mark of tape.marks.slice(listed).filter((one) => one.kind !== "planner" && one.kind !== "info")) {
    const [item, button] = ["li", "button"].map((tag) => document.createElement(tag));
    const lead = { fault: "fault: ", reload: `${mark.side} reloads ` }[mark.kind] ?? "";
    say(button, `${clockText(mark.time, 1)}\u2002${lead}${mark.text}`, MARK_COLOR[mark.kind] ?? COLOR.faint);
    Object.assign(button, { title: mark.text, onclick: () => seek(mark.time) });
    item.className = mark.kind;
    item.append(button);
    item.dataset.time = mark.time;
    let older = list.firstElementChild; // goals are found later than what follows them
    while (older && Number(older.dataset.time) > mark.time) older = older.nextElementSibling;
    list.insertBefore(item, older);
    if (list.children.length > LISTED_EVENTS) [...list.children].findLast((old) => old.className !== "fault")?.remove();
  }
  listed = tape.marks.length;
}
