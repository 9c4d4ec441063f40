// The table, with each mallet's plan, and the puck's forecast beside what it really did.

const GAME = {
  scoreKind: "goals",
  scoreColumns: [], // the marks have the goals
  score: (player) => fixed(player.goals ?? 0, 0),
  axes: ["x", "y"],
  digits: 3,
  chartTitle: "Prediction error, mm",
  chartLines: [["prediction_error_mm", COLOR.forecast]],
  chartRange: [0, 50],
  figures: (rows, side) => ({ latency: fixed(commandOf(rows, side)?.row[`${side}_latency_ms`], 2, " ms") }),

  result(players) {
    const [blue, red] = players.map((player) => player.goals ?? 0);
    const [most, least] = [Math.max(blue, red), Math.min(blue, red)];
    return most >= (ABOUT.rules.first_to ?? Infinity) && { winner: blue > red ? "blue" : "red", how: `${most}–${least}` };
  },

  chartFigure(rows) {
    const errors = rows.map((row) => row.prediction_error_mm).filter(known).sort((one, other) => one - other);
    return `median ${fixed(errors[errors.length >> 1], 1)}`;
  },

  draw(sheet, rows, rules, actions) {
    const { length, width, mouth, reach, puck_radius: radius } = rules;
    const [end, edge, rim] = [length / 2, width / 2, 0.018 * length];
    const outside = [[-end - rim, end + rim], [-edge - rim, edge + rim]];
    sheet.fit(...outside);
    sheet.axes(...outside);
    sheet.box(...outside, { fill: COLOR.line, radius: rim * sheet.scale });
    sheet.box([-end, end], [-edge, edge], { fill: COLOR.floor, radius: 3 });
    sheet.line([[0, -edge], [0, edge]], { stroke: COLOR.line, width: 2 });
    sheet.disc([0, 0], 0.16 * width, { stroke: COLOR.line, width: 2 });
    SIDES.forEach((side, order) => {
      const turn = order ? -1 : 1; // planners see their own goal at -x
      sheet.box([-turn * end, -turn * (end + rim)], [-mouth / 2, mouth / 2], { fill: COLOR[side] });
      if (ABOUT.driven.includes(side)) {
        sheet.box([turn * reach[0], turn * reach[1]], [-reach[2], reach[2]], { stroke: faded(COLOR[side], 0.3), dash: [4, 7] });
      }
      GAME.drawMallet(sheet, rows, side, turn, actions, rules.mallet_radius);
    });

    const { row, trouble } = sighting(rows, "puck");
    const [past, pixels] = [since(rows, 0.6).filter((one) => !one.timer), Math.max(sheet.scale / 280, 2)];
    // A puck that is served, or a forecast that a mallet has overturned, jumps.
    const path = (name) => past.flatMap((one, at) => {
      const [point, before] = [place(one, name), place(past[at - 1], name)];
      const jumped = Math.hypot(point[0] - before[0], point[1] - before[1]) > 8 * length * (one.time - past[at - 1]?.time);
      return jumped ? [[NaN], point] : [point];
    });
    sheet.trail(path("predicted"), COLOR.forecast, pixels / 2);
    sheet.trail(path("puck"), COLOR.puck, pixels);
    if (trouble) {
      sheet.disc(place(row, "puck"), radius, { stroke: COLOR.faint, dash: [3, 4] });
    } else {
      for (const number of [1, 2, 3, 4]) {
        sheet.disc(place(row, `forecast${number}`), radius / 4, { fill: faded(COLOR.forecast, 1 - number / 7) });
      }
      sheet.disc(place(row, "puck"), radius, { fill: COLOR.puck });
      sheet.disc(place(row, "predicted"), radius, { stroke: COLOR.forecast, width: 2.5 });
    }
    sheet.legend([["● puck", COLOR.puck], ["○ as predicted 250 ms before", COLOR.forecast], ["•••• the next 250 ms", COLOR.forecast], ["┅× planned path", COLOR.faint]]);
  },

  drawMallet(sheet, rows, side, turn, actions, radius) {
    const { row, trouble } = sighting(rows, side);
    const [centre, color] = [place(row, side), trouble ? COLOR.faint : COLOR[side]];
    const plan = planOf(rows, side, `${actions}_x`);
    const waypoints = actions === "action" && known(plan?.[`${side}_path0_x`]) ? ["path0", "path1", "path2"] : [actions];
    const points = waypoints.map((name) => place(plan, `${side}_${name}`).map((value) => turn * value));
    sheet.trail(pathOf(since(rows, 0.4), side), COLOR[side], 2);
    sheet.disc(centre, radius, { fill: faded(color, 0.75), stroke: color, width: 3 });
    sheet.disc(centre, radius / 2, { fill: color, stroke: faded(COLOR.page, 0.5), width: 2 });
    sheet.line([centre, ...points], { stroke: COLOR[side], width: 2.5, dash: [6, 7] });
    for (const point of points) sheet.cross(point, COLOR.text);
    if (trouble) sheet.text(trouble, sheet.pixel([centre[0] + turn * radius, centre[1] + 1.6 * radius]), COLOR.warning, "center", 14);
  },
};
