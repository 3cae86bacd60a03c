// Asks the server for what is new, and shows it. Text is only ever set as text, never as markup.

import { drawCompass } from "./compass.js";
import { BAR, colour, degrees, hertz, reading } from "./drawing.js";
import { drawHistory } from "./history.js";
import { drawMap, metres } from "./map.js";

const ANSWER_MS = 4000; // the server answers twice a second even when nothing is new
const SHORTEST_MS = 40; // between updates, to spare a phone's battery
const RETRY_MS = 1000;
const MOST_POINTS = 8000;
const FRESH_S = 2;

let view, map, chosenNumber;
let points = [];

const element = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isOld = (signal) => view.updated_s - signal.seen_s > FRESH_S;
const strength = (signal) => Math.max(0, ...signal.sources.map((source) => source.power));

function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

function showState(state, text) {
  document.body.dataset.state = state;
  write(element("state"), text);
}

function swatch(number) {
  const mark = Object.assign(document.createElement("span"), { className: "swatch" });
  mark.style.background = colour(number);
  return mark;
}

function showHeader() {
  const silence = Math.round(view.now_s - view.updated_s);
  const states = {
    waiting: "Waiting for data",
    live: "Live",
    stopped: `No data for ${silence} s`,
    ended: "The recording has ended",
  };
  showState(view.state, states[view.state]);
  document.title = view.station ?? "crossbearing";
  write(element("station"), view.station ?? "crossbearing");
  write(element("file"), view.file);
  const clock = view.utc && `${view.utc.slice(0, 10)} ${view.utc.slice(11, 19)} UTC`;
  const time = clock ?? (view.time_s === null ? null : `${view.time_s.toFixed(1)} s`);
  write(element("time"), time ? `· ${time}` : "");
  const starting = "The first run on a computer spends about half a minute compiling.";
  write(element("note"), view.note || (view.state === "waiting" ? starting : ""));
}

function row(signal, source, chosen) {
  const tr = document.createElement("tr");
  Object.assign(tr.dataset, { signal: signal.number, block: signal.block });
  tr.classList.toggle("chosen", signal === chosen && view.signals.length > 1);
  tr.classList.toggle("old", isOld(signal));
  const cell = (className, ...content) => {
    Object.assign(tr.insertCell(), { className }).append(...content);
  };
  const status = source?.status ?? signal.status;
  const half = source?.std_deg == null ? null : BAR * source.std_deg;
  const error = half === null ? "" : ` ±\u00a0${degrees(Math.max(half, 0.01), half < 0.1 ? 2 : 1)}`;
  const ago = Math.round((view.state === "ended" ? view.updated_s : view.now_s) - signal.seen_s);
  cell("", ...(source ? [swatch(source.colour), source.track ?? ""] : []));
  cell("", hertz(signal.frequency_hz, 3));
  cell("roomy", hertz(signal.bandwidth_hz, 1));
  cell("angle", source ? degrees(reading(source.dial_deg, view.heading_deg !== null), 1) + error : "");
  cell("roomy", source?.elevation_deg == null ? "" : degrees(source.elevation_deg));
  cell("roomy", source?.power > 0 ? `${(10 * Math.log10(source.power)).toFixed(1)} dB`.replace("-", "−") : "");
  cell(status === "ok" ? "" : "doubtful", status);
  cell("roomy", ago < FRESH_S ? "now" : `${ago} s ago`);
  return tr;
}

function showSignals(chosen) {
  const rows = view.signals.flatMap((signal) =>
    (signal.sources.length ? signal.sources : [null]).map((source) => row(signal, source, chosen)),
  );
  element("signals").replaceChildren(...rows);
  const doubts = view.signals
    .flatMap((signal) => (signal.sources.length ? signal.sources : [signal]))
    .filter(({ status }) => status !== "ok")
    .map(({ status, meaning }) => `${status}: ${meaning}.`);
  const none = view.state === "waiting" || rows.length ? "" : "No signal has been heard lately.";
  write(element("meanings"), [...new Set(doubts)].join("\n") || none);
}

function showMap() {
  element("map-panel").hidden = !map;
  document.body.classList.toggle("mapped", Boolean(map));
  if (!map) return;
  drawMap(element("map"), view, map, isOld);
  const lines = map.fixes.map((fix) =>
    [
      `${fix.name}: ${fix.place}`,
      hertz(fix.frequency_hz, 3),
      `95% within ${metres(fix.major_m)}`,
      fix.status,
    ].filter(Boolean).join(" · "),
  );
  if (!lines.length) lines.push(map.remark);
  const items = lines.map((textContent) => Object.assign(document.createElement("li"), { textContent }));
  // Left alone while it is the same, so that a position can be selected and copied.
  if (element("fixes").textContent !== lines.join("")) element("fixes").replaceChildren(...items);
}

function draw() {
  if (!view) return;
  const ranked = [...view.signals].sort((a, b) => isOld(a) - isOld(b) || strength(b) - strength(a));
  const chosen = view.signals.find((signal) => signal.number === chosenNumber) ?? ranked[0];
  const byCompass = view.heading_deg !== null;
  const angle = byCompass ? "Bearing" : "Azimuth";
  const sense = byCompass ? "clockwise from north" : "counter-clockwise from the array's +x axis";
  const of = view.signals.length > 1 ? ` of ${hertz(chosen.frequency_hz, 3)}; tap a row for another` : "";
  write(element("angle"), `${angle}, 95%`);
  write(element("compass-title"), `${angle}, ${sense}`);
  write(element("history-title"), `${angle} against time`);
  write(
    element("compass-key"),
    `Wedge: 95% interval. Dashed: in doubt. Dotted: fits equally. Grey: the spatial spectrum${of}.`,
  );
  showSignals(chosen);
  showMap();
  drawCompass(element("compass"), view, chosen, isOld);
  drawHistory(element("history"), view, points);
}

function take(news) {
  if (news.run !== view?.run) [points, map] = [[], null];
  if ((news.heading_deg === null) !== (view?.heading_deg === null)) points = [];
  view = news;
  map = news.map ?? map;
  const oldest = news.updated_s - news.history_s;
  points = points.concat(news.points).filter(([time]) => time >= oldest).slice(-MOST_POINTS);
}

// The rows are replaced so often that a click, which needs both its ends on one row, would be lost.
element("signals").addEventListener("pointerdown", ({ target }) => {
  chosenNumber = Number(target.closest("tr").dataset.signal);
  draw();
});
addEventListener("resize", draw);

for (;;) {
  let news;
  try {
    const query = view ? `?run=${view.run}&after=${view.version}` : "";
    news = await (await fetch(`state${query}`, { signal: AbortSignal.timeout(ANSWER_MS) })).json();
  } catch {
    showState("offline", "No connection to crossbearing");
    await pause(RETRY_MS);
    continue;
  }
  const rest = pause(news.version === view?.version ? 0 : SHORTEST_MS);
  take(news);
  showHeader();
  if (!document.hidden) draw();
  await rest;
}
