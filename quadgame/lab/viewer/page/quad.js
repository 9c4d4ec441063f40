// The flying field from above, and the drones' heights beside it.

const GAME = {
  scoreKind: "mean cost",
  score: (row, side) => fixed(row?.[`${side}_mean_cost`], 2),
  chartTitle: "Cost",
  chartFigure: () => "lower is better",
  chartLines: SIDES.map((side) => [`${side}_cost`, COLOR[side]]),
  chartRange: [-1, 1],
  actionColumns: ["action"],

  figures(rows, side) {
    const row = rows.at(-1) ?? {};
    return {
      action: GAME.actionName(rows, `${side}_action`) ?? "–",
      "angle cost": fixed(row[`${side}_angle_cost`], 2),
      "range cost": fixed(row[`${side}_range_cost`], 2),
      "height cost": fixed(row[`${side}_height_cost`], 2),
      "on the tail": fixed(100 * row[`${side}_tail_share`], 0, " %"),
    };
  },

  actionName: (rows, column) => ABOUT.action_names[planned(rows, column)?.[column]],

  // `actions` begins the names of the columns that it shows as the planners' choices.
  draw(sheet, rows, actions) {
    const { x_range: xs, y_range: ys, obstacle } = ABOUT.rules;
    const [x0, x1, y0, y1] = obstacle.keep_out;
    const extent = (axis) => [-0.5, 0.5].map((end) => obstacle.centre[axis] + end * obstacle.size[axis]);
    const padded = ([low, high]) => [low - 0.1, high + 0.1];
    sheet.fit(padded(xs), padded(ys), 0.8);
    sheet.box(xs, ys, { fill: COLOR.floor, stroke: COLOR.line, width: 2, radius: 6 });
    const grid = { stroke: faded(COLOR.line, 0.45), width: 1 };
    for (let x = Math.floor(2 * xs[0] + 1) / 2; x < xs[1]; x += 0.5) sheet.line(ys.map((y) => [x, y]), grid);
    for (let y = Math.floor(2 * ys[0] + 1) / 2; y < ys[1]; y += 0.5) sheet.line(xs.map((x) => [x, y]), grid);
    sheet.box([x0, x1], [y0, y1], { fill: faded(COLOR.warning, 0.06), stroke: faded(COLOR.warning, 0.6), dash: [5, 6] });
    sheet.box(extent(0), extent(1), { fill: COLOR.faint, radius: 2 });
    const pixels = Math.max(sheet.scale / 45, 2);
    for (const side of SIDES) sheet.trail(rows.filter((row) => row.frame % 4 === 0).map((row) => place(row, side)), COLOR[side], pixels);
    for (const side of SIDES) GAME.drawDrone(sheet, rows, side, `${side}_${actions}`);
    GAME.drawHeights(sheet, rows, sheet.pixel([xs[1], ys[1]]), sheet.pixel([xs[1], ys[0]])[1]);
    sheet.legend([["grid 0.5 m", COLOR.faint], ["■ obstacle", COLOR.faint], ["┅ keep out, below its safe height", COLOR.warning], ["× reference", COLOR.faint]]);
  },

  drawDrone(sheet, rows, side, action) {
    const row = rows.findLast((one) => known(one[`${side}_x`]));
    if (!row) return;
    const [[x, y], yaw, tracked] = [place(row, side), row[`${side}_yaw`], row === rows.at(-1)];
    const color = tracked ? COLOR[side] : COLOR.faint;
    const at = (distance, angle) => [x + distance * Math.cos(yaw + angle), y + distance * Math.sin(yaw + angle)];
    const cone = Array.from({ length: 13 }, (_, step) => at(0.6, ((step - 6) * Math.PI) / 36));
    sheet.line([[x, y], ...cone], { fill: faded(color, row[`${side}_on_tail`] ? 0.4 : 0.13) });
    for (const corner of [1, 3, 5, 7]) {
      const rotor = at(0.15, (corner * Math.PI) / 4);
      sheet.line([[x, y], rotor], { stroke: color, width: 3 });
      sheet.disc(rotor, 0.075, { fill: faded(color, 0.22), stroke: color, width: 2 });
    }
    sheet.line([at(0.14, 0), at(0.08, 2.4), at(0.08, -2.4)], { fill: color });
    sheet.cross(place(rows.at(-1), `${side}_target`), COLOR.text);
    const words = tracked ? [fixed(row[`${side}_z`], 2, " m"), GAME.actionName(rows, action)] : ["not tracked"];
    sheet.text(words.filter(Boolean).join("  "), sheet.pixel([x, y + (y > 0 ? -0.31 : 0.31)]), color, "center", Math.max(sheet.scale / 12, 12));
  },

  drawHeights(sheet, rows, [right, top], bottom) {
    const { z_range: zs, obstacle } = ABOUT.rules;
    const ceiling = 1.15 * zs[1];
    sheet.map([0, 1], [0, ceiling], right + 52, top, Math.min(sheet.width - right - 56, 150), bottom - top);
    sheet.box([0, 1], zs, { fill: COLOR.floor, stroke: COLOR.line, radius: 6 });
    sheet.box([0.46, 0.54], [0, obstacle.size[2]], { fill: COLOR.faint });
    sheet.line([[0, 0], [1, 0]], { stroke: COLOR.faint, width: 2 });
    sheet.line([0, 1].map((end) => [end, obstacle.keep_out[4]]), { stroke: faded(COLOR.warning, 0.6), dash: [5, 6] });
    for (const z of [0, ...zs, obstacle.keep_out[4]]) sheet.text(z.toFixed(1), sheet.pixel([-0.06, z]), COLOR.faint, "right");
    sheet.text("height, m", sheet.pixel([0.5, 0.95 * ceiling]));
    SIDES.forEach((side, order) => {
      const [middle, z] = [0.23 + 0.54 * order, rows.at(-1)?.[`${side}_z`]];
      sheet.line([[middle, 0], [middle, z]], { stroke: faded(COLOR[side], 0.35), width: 2 });
      sheet.line([[middle - 0.14, z], [middle + 0.14, z]], { stroke: COLOR[side], width: 7 });
    });
  },
};
