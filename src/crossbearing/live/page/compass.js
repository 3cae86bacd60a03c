// Each source's bearing and its 95% interval, over one signal's spatial spectrum.

import { arc, arrow, BAR, colour, degrees, reading, sheet, towards } from "./drawing.js";

const POINTS = { 0: "N", 90: "E", 180: "S", 270: "W" };
const SHALLOWEST_DB = 10; // from the rim to the centre, so that a flat spectrum looks flat

export function drawCompass(canvas, view, chosen, isOld) {
  const { width, height, ink, faint, rule, line, area, label } = sheet(canvas);
  const centre = [width / 2, height / 2];
  const radius = Math.min(width, height) / 2 - 30;
  const at = (dial, share) => towards(centre, dial, share * radius);
  const byCompass = view.heading_deg !== null;

  for (const share of [0.25, 0.5, 0.75]) line(arc(centre, share * radius), rule);
  line(arc(centre, radius), faint);
  for (let dial = 0; dial < 360; dial += 10) {
    line([at(dial, dial % 30 ? 0.97 : 0), at(dial, 1)], dial % 30 ? faint : rule);
    const name = byCompass ? POINTS[dial] : dial === 0 && "0° (+x)";
    const text = name || degrees(dial === 180 ? 180 : reading(dial, byCompass));
    if (dial % 30 === 0) label(text, towards(centre, dial, radius + 18), name ? ink : faint, { bold: name });
  }

  if (chosen) {
    const depth = Math.max(1.15 * -Math.min(...chosen.spectrum_db), SHALLOWEST_DB);
    const outline = chosen.spectrum_db.map((level, azimuth) =>
      at((chosen.heading_deg ?? 0) - azimuth, 0.95 * (1 + level / depth)),
    );
    area(outline, faint, 0.18);
    line([...outline, outline[0]], faint, { opacity: 0.7 });
  }

  const labels = [];
  for (const signal of view.signals) {
    const opacity = isOld(signal) ? 0.3 : 1;
    for (const source of signal.sources) {
      const { dial_deg: dial, status } = source;
      const stroke = colour(source.colour);
      const half = Math.min(BAR * (source.std_deg ?? 0), 180);
      area([centre, ...arc(centre, radius, dial - half, dial + half)], stroke, 0.3 * opacity);
      line([centre, at(dial, 1)], stroke, { thickness: 2.5, dash: status === "ok" ? [] : [7, 5], opacity });
      for (const alias of source.alias_dial_deg) {
        line([at(alias, 0.6), at(alias, 1)], stroke, { thickness: 2, dash: [2, 4], opacity });
      }
      const text = degrees(reading(dial, byCompass), 1) + (status === "ok" ? "" : ` ${status}`);
      if (opacity === 1) labels.push([text, dial, stroke]);
    }
  }
  if (byCompass) area(arrow(centre, view.heading_deg), ink);

  // A label moves inwards until it is clear of the others. The table has any that find no room.
  const taken = [];
  for (const [text, dial, stroke] of labels) {
    const clear = ([x, y]) => taken.every(([u, v]) => Math.abs(x - u) > 60 || Math.abs(y - v) > 15);
    const place = [0.8, 0.65, 0.5, 0.35].map((share) => at(dial, share)).find(clear);
    if (!place) continue;
    taken.push(place);
    label(text, place, stroke, { bold: true });
  }
}
