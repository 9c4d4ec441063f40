// The last few seconds of some columns. The range grows to hold them.

function drawChart(canvas, rows, time, lines, [low, high], limit) {
  const sheet = new Sheet(canvas);
  for (const row of rows) {
    for (const [column] of lines) if (row[column] > high) high = row[column];
  }
  high = Number(Number((1.1 * high).toPrecision(2)).toFixed(1));
  const times = [time - WINDOW_S, time];
  sheet.map(times, [low, high], 32, 8, sheet.width - 34, sheet.height - 16);
  const rule = (level, color, dash) => {
    sheet.line(times.map((at) => [at, level]), { stroke: color, width: 1, dash });
    sheet.text(String(level), [26, sheet.pixel([time, level])[1]], dash ? color : COLOR.faint, "right", 11);
  };
  rule(low, COLOR.line);
  if (limit) {
    rule(limit, COLOR.warning, [4, 4]);
    sheet.text("deadline", [36, sheet.pixel([time, limit])[1] + 9], COLOR.warning, "left", 11);
  }
  if (!limit || high > 1.5 * limit) rule(high, COLOR.line);
  const frames = rows.filter((row, at) => !row.timer || rows[at + 1]?.timer); // a lone timer row is no gap
  for (const [column, color] of lines) sheet.line(frames.map((row) => [row.time, row[column]]), { stroke: color, width: 1.3 });
}
