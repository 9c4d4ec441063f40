// The table, with each mallet's plan, and the puck's forecast beside what it really did.

const GAME = {
  scoreKind: "goals",
  score: (row, side) => fixed(row?.[`${side}_goals`], 0),
  chartTitle: "Prediction error, mm",
  chartLines: [["prediction_error_mm", COLOR.forecast]],
  chartRange: [0, 50],
  actionColumns: ["action_x", "action_y"],
  figures: () => ({}),

  chartFigure(rows) {
    const errors = rows.map((row) => row.prediction_error_mm).filter(known).sort((one, other) => one - other);
    return `median ${fixed(errors[errors.length >> 1], 1)}`;
  },

  draw(sheet, rows, actions) {
    const { length, width, mouth, reach, puck_radius: radius } = ABOUT.rules;
    const [end, edge, rim] = [length / 2, width / 2, 0.018 * length];
    sheet.fit([-end - 1.5 * rim, end + 1.5 * rim], [-edge - 1.5 * rim, edge + 1.5 * rim]);
    sheet.box([-end - rim, end + rim], [-edge - rim, edge + rim], { fill: COLOR.line, radius: rim * sheet.scale });
    sheet.box([-end, end], [-edge, edge], { fill: COLOR.floor, radius: 3 });
    sheet.line([[0, -edge], [0, edge]], { stroke: COLOR.line, width: 2 });
    sheet.disc([0, 0], 0.16 * width, { stroke: COLOR.line, width: 2 });
    SIDES.forEach((side, order) => {
      const turn = order ? -1 : 1; // planners see their own goal at -x
      sheet.box([-turn * end, -turn * (end + rim)], [-mouth / 2, mouth / 2], { fill: COLOR[side] });
      if (`${side}_source` in (rows[0] ?? {})) {
        sheet.box([turn * reach[0], turn * reach[1]], [-reach[2], reach[2]], { stroke: faded(COLOR[side], 0.3), dash: [4, 7] });
      }
      GAME.drawMallet(sheet, rows, side, turn, actions);
    });

    const [row, past, pixels] = [rows.at(-1), since(rows, 0.6), Math.max(sheet.scale / 280, 2)];
    // A puck that is served, or a forecast that a mallet has overturned, jumps.
    const path = (name) => past.flatMap((one, at) => {
      const [point, before] = [place(one, name), place(past[at - 1], name)];
      const jumped = Math.hypot(point[0] - before[0], point[1] - before[1]) > 8 * length * (one.time - past[at - 1]?.time);
      return jumped ? [[NaN], point] : [point];
    });
    sheet.trail(path("predicted"), COLOR.forecast, pixels / 2);
    sheet.trail(path("puck"), COLOR.puck, pixels);
    for (const number of [1, 2, 3, 4]) {
      sheet.disc(place(row, `forecast${number}`), radius / 4, { fill: faded(COLOR.forecast, 1 - number / 7) });
    }
    sheet.disc(place(row, "puck"), radius, { fill: COLOR.puck });
    sheet.disc(place(row, "predicted"), radius, { stroke: COLOR.forecast, width: 2.5 });
    sheet.legend([["● puck", COLOR.puck], ["○ as predicted 250 ms before", COLOR.forecast], ["•••• the next 250 ms", COLOR.forecast], ["┅× planned path", COLOR.faint]]);
  },

  drawMallet(sheet, rows, side, turn, actions) {
    const row = rows.findLast((one) => known(one[`${side}_x`]));
    const [centre, radius] = [place(row, side), ABOUT.rules.mallet_radius];
    const color = row === rows.at(-1) ? COLOR[side] : COLOR.faint;
    const plan = planned(rows, `${side}_${actions}_x`);
    const waypoints = actions === "action" && known(plan?.[`${side}_path0_x`]) ? ["path0", "path1", "path2"] : [actions];
    const points = waypoints.map((name) => place(plan, `${side}_${name}`).map((value) => turn * value));
    sheet.trail(since(rows, 0.4).map((one) => place(one, side)), COLOR[side], 2);
    sheet.disc(centre, radius, { fill: faded(color, 0.75), stroke: color, width: 3 });
    sheet.disc(centre, radius / 2, { fill: color, stroke: faded(COLOR.page, 0.5), width: 2 });
    sheet.line([centre, ...points], { stroke: COLOR[side], width: 2.5, dash: [6, 7] });
    for (const point of points) sheet.cross(point, COLOR.text);
  },
};
