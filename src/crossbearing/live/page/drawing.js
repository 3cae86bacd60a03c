// What the three pictures share. A "dial" angle is in degrees, clockwise from the top.

export const BAR = 1.96; // standard errors in a 95% interval
export const RADIANS = Math.PI / 180;
const COLOURS = ["#1f77d0", "#e0700b", "#17a06b", "#c94f9b", "#8a63d2", "#12a3b4", "#a88a00", "#d6453d"];

export const colour = (number) => COLOURS[number % COLOURS.length];

/** The number that people read for a dial angle: a bearing, or else an azimuth. */
export const reading = (dial, byCompass) => (byCompass ? dial : ((540 - dial) % 360) - 180);

export const degrees = (angle, digits = 0) => `${angle.toFixed(digits).replace("-", "−")}°`;

export function hertz(value, digits) {
  if (value === null) return "";
  const [scale, unit] = value >= 1e6 ? [1e6, "MHz"] : value >= 1e3 ? [1e3, "kHz"] : [1, "Hz"];
  return `${(value / scale).toFixed(digits)} ${unit}`;
}

/** Clear a canvas at the screen's own resolution, and return a pen that works in CSS pixels. */
export function sheet(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  const style = getComputedStyle(canvas);
  const [ink, faint, rule, panel] = ["ink", "faint", "rule", "panel"].map((name) =>
    style.getPropertyValue(`--${name}`),
  );

  function trace(points) {
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
  }

  function line(points, stroke, { thickness = 1, dash = [], opacity = 1 } = {}) {
    trace(points);
    Object.assign(pen, { strokeStyle: stroke, lineWidth: thickness, globalAlpha: opacity });
    pen.setLineDash(dash);
    pen.stroke();
  }

  function area(points, fill, opacity = 1) {
    trace(points);
    Object.assign(pen, { fillStyle: fill, globalAlpha: opacity });
    pen.fill();
  }

  function label(text, [x, y], fill = faint, { align = "center", bold = false } = {}) {
    pen.font = `${bold ? 600 : 400} 12px system-ui, sans-serif`;
    Object.assign(pen, { textAlign: align, fillStyle: panel, globalAlpha: 0.85 });
    const box = pen.measureText(text);
    pen.fillRect(x - box.actualBoundingBoxLeft - 2, y - 7, box.width + 3, 14);
    Object.assign(pen, { fillStyle: fill, globalAlpha: 1 });
    pen.fillText(text, x, y);
  }

  return { pen, width, height, ink, faint, rule, line, area, label };
}

/** The point at `radius` from `[x, y]` towards a dial angle. */
export const towards = ([x, y], dial, radius) => [
  x + radius * Math.sin(dial * RADIANS),
  y - radius * Math.cos(dial * RADIANS),
];

export const arc = (centre, radius, from = 0, to = 360) =>
  Array.from({ length: 73 }, (_, step) => towards(centre, from + ((to - from) * step) / 72, radius));

/** An arrowhead at `point` that faces a dial angle. */
export const arrow = (point, dial) =>
  [[0, 11], [140, 9], [180, 3], [220, 9]].map(([turn, size]) => towards(point, dial + turn, size));
