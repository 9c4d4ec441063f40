// The flying field from above, and the drones' heights beside it.

const VELOCITY = ["u", "v", "w", "yaw_rate"]; // the parts of a continuous action
const HEADROOM = 0.1; // as in rules.py

const GAME = {
  scoreKind: "mean cost\nlower is better",
  scoreColumns: ["mean_cost", "won"],
  score: (player) => fixed(player.mean_cost, 2),
  axes: ["x", "y", "z"],
  digits: 2,
  chartTitle: "Cost",
  chartFigure: () => "lower is better",
  chartLines: SIDES.map((side) => [`${side}_cost`, COLOR[side]]),
  chartRange: [-1, 1],

  result(players) {
    if (ABOUT.rules.capture) {
      const winner = SIDES.find((side, at) => players[at].won);
      return winner && { winner, how: [winner, "either"].includes(ABOUT.rules.capture.by) ? "by capture" : "by escaping capture" };
    }
    const [blue, red] = players.map((player) => player.mean_cost);
    if (!(blue || red)) return undefined; // play never began
    const [low, high] = [Math.min(blue, red), Math.max(blue, red)].map((cost) => fixed(cost, 2));
    return { winner: low === high ? "" : blue < red ? "blue" : "red", how: `on mean cost, ${low} to ${high}` };
  },

  figures(rows, side) {
    const row = newest(rows, (one) => known(one[`${side}_cost`])) ?? {};
    const degrees = (radians) => fixed((180 * radians) / Math.PI, 0, "°");
    const command = commandOf(rows, side);
    const [yaw, wanted] = [sighting(rows, side).row?.[`${side}_yaw`], command?.row[`${side}_target_yaw`]];
    return {
      action: GAME.actionName(rows, side, "action") ?? "–",
      "yaw, target": `${degrees(yaw)} ${degrees(Math.atan2(Math.sin(wanted), Math.cos(wanted)))}`,
      cost: fixed(row[`${side}_cost`], 2),
      terms: ["angle", "range", "height"].map((term) => fixed(row[`${side}_${term}_cost`], 2)).join(" "),
      latency: fixed(command?.row[`${side}_latency_ms`], 2, " ms"),
      "on the tail": fixed(100 * row[`${side}_tail_share`], 0, " %"),
    };
  },

  actionName(rows, side, actions, withNumbers = true) {
    const plan = planOf(rows, side, actions, `${actions}_u`);
    const velocity = () => VELOCITY.map((part) => fixed(plan[`${side}_${actions}_${part}`], 2)).join(" ");
    return plan && (ABOUT.action_names[plan[`${side}_${actions}`]] ?? (withNumbers ? velocity() : ""));
  },

  // `actions` begins the names of the columns that it shows as the planners' choices.
  draw(sheet, rows, rules, actions) {
    const { x_range: xs, y_range: ys } = rules;
    const obstacles = rules.obstacles.map((box) => ({ ...box, tall: box.keep_out[4] > rules.z_range[1] - HEADROOM + 1e-9 }));
    const gauge = Math.min(0.14 * sheet.width, 130);
    sheet.fit(xs, ys, gauge + 44);
    sheet.box(xs, ys, { fill: COLOR.floor, stroke: COLOR.line, width: 2, radius: 6 });
    const [[xTicks, yTicks], grid] = [sheet.axes(xs, ys), { stroke: faded(COLOR.line, 0.45), width: 1 }];
    for (const x of xTicks) sheet.line(ys.map((y) => [x, y]), grid);
    for (const y of yTicks) sheet.line(xs.map((x) => [x, y]), grid);
    for (const { keep_out: box, tall, centre, size } of obstacles) {
      const inside = (ends, [low, high]) => ends.map((end) => Math.min(Math.max(end, low), high));
      const style = { fill: faded(COLOR.warning, tall ? 0.14 : 0.06), stroke: faded(COLOR.warning, 0.6), dash: tall ? [] : [5, 6] };
      sheet.box(inside(box.slice(0, 2), xs), inside(box.slice(2, 4), ys), style);
      sheet.box(...[0, 1].map((axis) => [-0.5, 0.5].map((end) => centre[axis] + end * size[axis])), { fill: COLOR.faint, radius: 2 });
    }
    for (const side of SIDES) sheet.trail(pathOf(rows, side, 0.04), COLOR[side], Math.max(sheet.scale / 45, 2));
    for (const side of SIDES) GAME.drawDrone(sheet, rows, side, rules, actions);
    GAME.drawHeights(sheet, rows, rules, obstacles, gauge);
    const legend = [["× target", COLOR.text], obstacles.length && ["■ obstacle", COLOR.faint]];
    legend.push(obstacles.some((box) => !box.tall) && ["┅ keep out, or fly over", COLOR.warning], obstacles.some((box) => box.tall) && ["━ too tall to fly over", COLOR.warning]);
    sheet.legend([...legend, rules.capture && ["○ capture range", COLOR.faint]].filter(Boolean));
  },

  drawDrone(sheet, rows, side, { capture, x_range: xs, y_range: ys }, actions) {
    const { row, trouble } = sighting(rows, side);
    if (!row) return;
    const [[x, y], yaw, color] = [place(row, side), row[`${side}_yaw`], trouble ? COLOR.faint : COLOR[side]];
    const at = (distance, angle) => [x + distance * Math.cos(yaw + angle), y + distance * Math.sin(yaw + angle)];
    const cone = Array.from({ length: 13 }, (_, step) => at(0.6, ((step - 6) * Math.PI) / 36));
    sheet.line([[x, y], ...cone], { fill: faded(color, row[`${side}_on_tail`] ? 0.4 : 0.13) });
    if ([side, "either"].includes(capture?.by)) sheet.disc([x, y], capture.range, { stroke: faded(color, 0.35), width: 1 });
    for (const corner of [1, 3, 5, 7]) {
      const rotor = at(0.15, (corner * Math.PI) / 4);
      sheet.line([[x, y], rotor], { stroke: color, width: 3 });
      sheet.disc(rotor, 0.075, { fill: faded(color, 0.22), stroke: color, width: 2 });
    }
    sheet.line([at(0.14, 0), at(0.08, 2.4), at(0.08, -2.4)], { fill: color });
    const command = commandOf(rows, side);
    if (command && command.mode !== "off") sheet.cross(place(command.row, `${side}_target`), COLOR.text);
    const doing = command?.mode === "run" ? GAME.actionName(rows, side, actions, Boolean(ABOUT.replay)) : command?.mode;
    const words = trouble ? `${side}: ${trouble}` : [fixed(row[`${side}_z`], 2, " m"), doing].filter(Boolean).join("  ");
    const label = [Math.min(Math.max(x, xs[0] + 0.4), xs[1] - 0.4), y + (2 * y > ys[0] + ys[1] ? -0.33 : 0.33)];
    sheet.text(words, sheet.pixel(label), trouble ? COLOR.warning : color, "center", Math.max(sheet.scale / 12, 12));
  },

  drawHeights(sheet, rows, { x_range: xs, y_range: ys, z_range: zs }, obstacles, width) {
    const [[right, top], [, bottom]] = [sheet.pixel([xs[1], ys[1]]), sheet.pixel([xs[1], ys[0]])];
    const ceiling = 1.1 * zs[1];
    sheet.map([0, 1], [0, ceiling], right + 40, top, width, bottom - top);
    sheet.box([0, 1], zs, { fill: COLOR.floor, stroke: COLOR.line, radius: 6 });
    obstacles.forEach(({ size, keep_out: box, tall }, order) => {
      const share = 0.14 / obstacles.length;
      sheet.box([0.43 + order * share, 0.43 + (order + 0.85) * share], [0, Math.min(size[2], ceiling)], { fill: COLOR.faint });
      if (!tall) sheet.line([0, 1].map((end) => [end, box[4]]), { stroke: faded(COLOR.warning, 0.6), dash: [5, 6] });
    });
    sheet.line([[0, 0], [1, 0]], { stroke: COLOR.faint, width: 2 });
    for (const z of [0, zs[0], Math.round(5 * (zs[0] + zs[1])) / 10, zs[1]]) sheet.text(z.toFixed(1), [right + 35, sheet.pixel([0, z])[1]], COLOR.faint, "right", 11);
    sheet.text("z, m", [right + 40, top - 9], COLOR.faint, "left", 11);
    SIDES.forEach((side, order) => {
      const [middle, { row, trouble }] = [0.22 + 0.56 * order, sighting(rows, side)];
      const [z, color] = [row?.[`${side}_z`], trouble ? COLOR.faint : COLOR[side]];
      sheet.line([[middle, 0], [middle, z]], { stroke: faded(color, 0.35), width: 2 });
      sheet.line([[middle - 0.12, z], [middle + 0.12, z]], { stroke: color, width: 7 });
    });
  },
};
