// The state, the score and what to do next. On a live page the state is the present one, wherever the cursor is.

const AT_REST = ["idle", "stopped", "fault"];

const isTakenOver = (tape, time) => Boolean(tape.lastMark(time, (mark) => mark.kind === "takeover"));

// What the daemon's status would have said at this time, as far as the marks and rows tell.
function statusAt(tape, time, rows) {
  const last = (accept) => tape.lastMark(time, accept);
  const entered = last((mark) => mark.kind === "state");
  const began = tape.marks.lastIndexOf(last((mark) => mark.trigger === "arm"));
  const cleared = tape.marks.lastIndexOf(last((mark) => mark.trigger === "reset"));
  const fault = last((mark, at) => mark.kind === "fault" && at > cleared);
  const players = SIDES.map((side) => {
    const measured = GAME.scoreColumns.map((name) => [name, rows.findLast((row) => `${side}_${name}` in row)?.[`${side}_${name}`]]);
    const player = {
      ...Object.fromEntries(measured),
      ...last((mark, at) => at > began && mark.score?.[side])?.score[side],
      planner: last((mark) => mark.side === side && ["planner", "reload"].includes(mark.kind))?.text,
      robot: last((mark) => mark.side === side && mark.robot)?.robot,
    };
    return [side, player];
  });
  return { state: entered?.state ?? "idle", cause: entered?.cause, fault: fault?.text, players: Object.fromEntries(players) };
}

function playerName(status, side) {
  return status.players[side]?.planner ?? (ABOUT.hand && side === "red" ? "you" : side);
}

function showScore(status) {
  for (const side of SIDES) {
    say(byId(`${side}-name`), playerName(status, side));
    say(byId(`${side}-score`), GAME.score(status.players[side] ?? {}));
  }
}

// The result of a game that ended without a fault, as words and a colour.
function resultOf(status) {
  const players = SIDES.map((side) => status.players[side] ?? {});
  const result = ["landing", "stopped"].includes(status.state) && GAME.result(players);
  if (!result) return undefined;
  if (!result.winner) return [`A draw ${result.how}`, COLOR.text];
  const [name, isMirror] = [playerName(status, result.winner), players[0].planner === players[1].planner];
  return [`${name === "you" ? "You win" : `${isMirror ? result.winner : name} wins`} ${result.how}`, COLOR[result.winner]];
}

function headline(status, byGuardian) {
  if (status.fault) {
    const lost = SIDES.map((side) => [side, status.players[side]?.robot])
      .filter(([, robot]) => ["lost", "miswired"].includes(robot))
      .map(([side, robot]) => `${side}'s robot is ${robot}`);
    const parts = [status.fault, ...lost.filter((text) => !status.fault.includes(text)), byGuardian && "the guardian has taken over"];
    return [`Fault: ${parts.filter(Boolean).join("; ")}`, COLOR.fault];
  }
  if (status.state === "holding") return [`Holding: ${status.cause}`, COLOR.warning];
  return resultOf(status) ?? [status.state === "landing" ? `Landing: ${status.cause}` : "", COLOR.blue];
}

const canStart = (status) => Boolean(status.mock && ["idle", "stopped"].includes(status.state) && !status.arm_pending);

function advice(status) {
  if (canStart(status)) return `Press Start, or Enter, for ${status.state === "idle" ? "a game" : "the next game"}.`;
  const [refusal] = status.refusals ?? [];
  return [refusal && `Not ready: ${refusal}.`, status.next && `Next: ${status.next}.`].filter(Boolean).join(" ");
}

// `then` is the status at the cursor.
function showStatus(tape, then, time, following) {
  const present = tape.connected && tape.status.state ? tape.status : undefined;
  const status = ABOUT.live ? present ?? statusAt(tape, Infinity, tape.recent) : then;
  const byGuardian = isTakenOver(tape, ABOUT.live ? Infinity : time);
  let [state, [words, color], hint] = [status.state, headline(status, byGuardian), present ? advice(present) : ""];
  if (ABOUT.live && !present && status.state === "stopped" && resultOf(status)) {
    [state, hint] = ["not live", `The ${tape.connected ? "daemon" : "viewer"} has ended.`];
  } else if (!tape.connected) {
    hint = [words && `${words}.`, "Run `quadgame view` again, and open its new address."].filter(Boolean).join(" ");
    [words, color] = [`The viewer has ended, so ${ABOUT.live ? "this picture is not live" : "no more can be loaded"}.`, COLOR.warning];
    if (ABOUT.live) state = "not live";
  } else if (ABOUT.live && !present) {
    hint = [words && `Last seen: ${words}.`, "A new one is shown as soon as it starts."].filter(Boolean).join(" ");
    [state, words, color] = ["no daemon", "The daemon does not answer.", COLOR.warning];
  }
  say(byId("state"), state);
  byId("state").style.background = PHASE_COLOR[state] ?? COLOR.faint;
  say(byId("banner"), words, color);
  sayWithCode(byId("advice"), hint);
  showScore(following && present ? present : then);
  byId("start").hidden = !(present && canStart(present));
  byId("past").hidden = !ABOUT.live || following;
  say(byId("past"), `The picture is not live: it shows ${clockText(time, 1)}, ${then.state}. Click here, or press End.`);
  if (AT_REST.includes(present?.state) && byId("alert").dataset.order === "stop") say(byId("alert"), "");
}

async function order(name) {
  const { refusals } = await ask(name, "POST").catch(() => ({ refusals: ["the viewer does not answer"] }));
  const remedy = name === "stop" ? " Use the daemon's terminal, or the hardware switch." : "";
  say(byId("alert"), refusals.length ? `${byId(name).textContent} failed: ${refusals.join("; ")}.${remedy}` : "");
  byId("alert").dataset.order = name;
}
