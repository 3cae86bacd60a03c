// A plan in metres, north up: the station's path, its lines of bearing, and the fixes.

import { arc, arrow, colour, sheet, towards } from "./drawing.js";

const SMALLEST_M = 200;

export const metres = (length) =>
  length >= 1000 ? `${+(length / 1000).toPrecision(3)} km` : `${+length.toPrecision(2)} m`;

export function drawMap(canvas, view, map, isOld) {
  const { width, height, ink, faint, line, area, label } = sheet(canvas);
  // A doubtful fix may be anywhere, and so does not set the scale.
  const trusted = map.fixes.filter((fix) => fix.status === "ok");
  // The map is renewed less often than the bearings, and the station has moved on since.
  const station = (view.place ?? map.origin).map(
    (value, axis) => (value - map.origin[axis]) * map.metres_per_unit[axis],
  );
  const path = [...map.path, station];
  const shown = [...path, ...trusted.map((fix) => fix.position)];
  const [east, north] = [0, 1].map((axis) => {
    const values = shown.map((point) => point[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return { middle: (least + most) / 2, size: Math.max(most - least, SMALLEST_M) };
  });
  const scale = 0.72 * Math.min(width / east.size, height / north.size);
  const at = ([x, y]) => [width / 2 + (x - east.middle) * scale, height / 2 - (y - north.middle) * scale];
  const ray = (from, bearing) => [at(from), towards(at(from), bearing, width + height)];

  for (const [x, y, bearing, number] of map.lines) {
    line(ray([x, y], bearing), colour(number), { opacity: 0.16 });
  }
  line(path.map(at), ink, { thickness: 2, opacity: 0.6 });
  if (view.heading_deg !== null) {
    for (const source of view.signals.filter((signal) => !isOld(signal)).flatMap((s) => s.sources)) {
      const dash = source.status === "ok" ? [] : [7, 5];
      line(ray(station, source.dial_deg), colour(source.colour), { thickness: 2, dash });
    }
  }
  area(view.heading_deg === null ? arc(at(station), 5) : arrow(at(station), view.heading_deg), ink);

  for (const fix of map.fixes) {
    const [ellipse, [x, y]] = [fix.ellipse.map(at), at(fix.position)];
    area(ellipse, ink, 0.15);
    line(ellipse, ink, { dash: fix.status === "ok" ? [] : [4, 4] });
    line([[x - 6, y], [x + 6, y]], ink, { thickness: 2 });
    line([[x, y - 6], [x, y + 6]], ink, { thickness: 2 });
    label(fix.name, [x + 12, y - 14], ink, { bold: true });
  }

  const power = 10 ** Math.floor(Math.log10(width / 4 / scale));
  const bar = power * [5, 2, 1].find((times) => times * power * scale <= width / 4);
  line([[8, height - 8], [8 + bar * scale, height - 8]], ink, { thickness: 2 });
  label(metres(bar), [8, height - 20], faint, { align: "left" });
  label("N ↑", [width - 6, 10], faint, { align: "right" });
}
