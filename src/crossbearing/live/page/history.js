// Bearing against time: a mark for each estimate, and a line along each track.

import { BAR, colour, degrees, reading, sheet } from "./drawing.js";

const SHORTEST_S = 20;
const LONGEST_GAP_S = 5; // a track's line is broken where it was not heard for longer

export function drawHistory(canvas, view, points) {
  const { pen, width, height, rule, line, label } = sheet(canvas);
  const [left, right, top, bottom] = [44, width - 20, 8, height - 24];
  const byCompass = view.heading_deg !== null;
  const end = view.state === "ended" ? (view.updated_s ?? 0) : view.now_s;
  const span = Math.min(Math.max(end - (points[0]?.[0] ?? end), SHORTEST_S), view.history_s);
  const lowest = byCompass ? 0 : -180;
  const pixels = (bottom - top) / 360;
  const x = (time) => right - ((end - time) / span) * (right - left);
  const y = (angle) => bottom - (angle - lowest) * pixels;

  for (let angle = lowest; angle <= lowest + 360; angle += 90) {
    line([[left, y(angle)], [right, y(angle)]], rule);
    label(degrees(angle), [left - 6, y(angle)], undefined, { align: "right" });
  }
  const step = [5, 10, 20, 30, 60].find((seconds) => x(end) - x(end - seconds) > 55) ?? 60;
  for (let ago = 0; ago <= span; ago += step) {
    line([[x(end - ago), top], [x(end - ago), bottom]], rule);
    label(ago ? `−${ago} s` : view.state === "ended" ? "end" : "now", [x(end - ago), bottom + 14]);
  }

  pen.beginPath();
  pen.rect(left, top, right - left + 3, bottom - top);
  pen.clip();
  const tracks = new Map();
  for (const [time, ok, dial, std, number, track, smoothed] of points) {
    const [across, up] = [x(time), y(reading(dial, byCompass))];
    const half = Math.min(BAR * (std ?? 0), 180) * pixels;
    pen.fillStyle = colour(number);
    pen.globalAlpha = 0.15;
    if (half > 1.5) pen.fillRect(across - 0.5, up - half, 1, 2 * half);
    pen.globalAlpha = ok ? 1 : 0.25;
    pen.fillRect(across - 1.5, up - 1.5, 3, 3);
    if (smoothed === null) continue;
    if (!tracks.has(track)) tracks.set(track, []);
    const [runs, angle] = [tracks.get(track), reading(smoothed, byCompass)];
    const last = runs.at(-1)?.at(-1);
    if (!last || time - last[0] > LONGEST_GAP_S || Math.abs(angle - last[1]) > 180) runs.push([]);
    runs.at(-1).push([time, angle]);
  }
  for (const [track, runs] of tracks) {
    const placed = runs.map((run) => run.map(([time, angle]) => [x(time), y(angle)]));
    for (const run of placed) line(run, colour(track), { thickness: 1.5 });
    const [across, up] = placed.at(-1).at(-1);
    const beside = [across - 8, up + (up < top + 20 ? 11 : -11)];
    if (placed.flat().length > 2) label(track, beside, colour(track), { bold: true });
  }
}
