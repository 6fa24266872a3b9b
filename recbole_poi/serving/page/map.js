"use strict";
// Positions are Web Mercator, the world being 1 wide, so that street tiles line up with them.
const EARTH_RADIUS_KM = 6371.0088;
const RADIANS = Math.PI / 180;
const TILE = 256;
const ZOOMS = [1, 19];
const PIN = 13;
const MARGIN = 70;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const map = byId("map");
const view = { x: 0, y: 0, zoom: 1, width: 0, height: 0 };
const tiles = new Map();
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const worldPixels = () => TILE * 2 ** view.zoom;

// Longitudes are counted from the middle of the map, which keeps the 180th meridian in one piece.
function project([latitude, longitude]) {
  const east = longitude - 360 * Math.round((longitude - data.middle[1]) / 360);
  const north = Math.asinh(Math.tan(clamp(latitude, -89, 89) * RADIANS));
  return [east / 360 + 0.5, 0.5 - north / (2 * Math.PI)];
}

function onScreen(at) {
  const [x, y] = project(at);
  return [(x - view.x) * worldPixels() + view.width / 2, (y - view.y) * worldPixels() + view.height / 2];
}

function latitudeAt(row) {
  const y = view.y + (row - view.height / 2) / worldPixels();
  return Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) / RADIANS;
}

const longitudeAt = (column) => (view.x + (column - view.width / 2) / worldPixels() - 0.5) * 360;
const inView = ([x, y]) => x >= 0 && y >= 0 && x <= view.width && y <= view.height;

function add(parent, tag, attributes, text) {
  const element = document.createElementNS(map.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function ring({ at, km }) {
  const [latitude, arc] = [at[0] * RADIANS, km / EARTH_RADIUS_KM];
  return Array.from({ length: 90 }, (_, step) => {
    const bearing = step * 4 * RADIANS;
    const sine = Math.sin(latitude) * Math.cos(arc) + Math.cos(latitude) * Math.sin(arc) * Math.cos(bearing);
    const east = Math.sin(bearing) * Math.sin(arc) * Math.cos(latitude);
    const turn = Math.atan2(east, Math.cos(arc) - Math.sin(latitude) * sine);
    return [Math.asin(sine) / RADIANS, at[1] + turn / RADIANS];
  });
}

function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([5, 2].find((step) => step * power <= value) ?? 1);
}

function drawGrid(layer) {
  const step = roundDown((300 / worldPixels()) * 360);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const name = (degrees, sides) => `${Math.abs(degrees).toFixed(digits)}°${sides[+(degrees < 0)]}`;
  for (let line = Math.ceil(longitudeAt(0) / step); line * step < longitudeAt(view.width); line++) {
    const east = line * step;
    const x = ((east - longitudeAt(0)) / 360) * worldPixels();
    add(layer, "path", { class: "grid", d: `M${x} 0V${view.height}` });
    if (x > view.width - MARGIN) continue;  // Its label would be cut off.
    add(layer, "text", { class: "degrees", x: x + 3, y: 12 }, name(east - 360 * Math.round(east / 360), "EW"));
  }
  for (let line = Math.ceil(latitudeAt(view.height) / step); line * step < latitudeAt(0); line++) {
    const y = onScreen([line * step, 0])[1];
    add(layer, "path", { class: "grid", d: `M0 ${y}H${view.width}` });
    add(layer, "text", { class: "degrees", x: 3, y: y - 3 }, name(line * step, "NS"));
  }
}

function drawScale(layer) {
  const aroundKm = 2 * Math.PI * EARTH_RADIUS_KM * Math.cos(latitudeAt(view.height / 2) * RADIANS);
  const km = roundDown((120 * aroundKm) / worldPixels());
  const [length, y] = [(km / aroundKm) * worldPixels(), view.height - 16];
  add(layer, "path", { class: "scale", d: `M14 ${y - 6}v6h${length}v-6` });
  add(layer, "text", { class: "name", x: 19, y: y - 12 }, km < 1 ? `${+(km * 1000).toFixed(1)} m` : `${km} km`);
}

const pinBox = ([x, y], half = PIN) => [x - half, y - half, x + half, y + half];
const isFree = (a, taken) => taken.every((b) => a[2] <= b[0] || b[2] <= a[0] || a[3] <= b[1] || b[3] <= a[1]);

// Walk a spiral out from the place until its pin hides no better one.
function freeSpot([x, y], taken) {
  for (let step = 0; step < 200; step++) {
    const reach = step && PIN * (1.5 + Math.sqrt(step));
    const spot = [x + reach * Math.cos(step * 2.4), y + reach * Math.sin(step * 2.4)];
    if (isFree(pinBox(spot), taken)) return spot;
  }
  return [x, y];
}

function shortened(label) {
  const letters = [...label];
  return letters.length > 28 ? `${letters.slice(0, 27).join("")}…` : label;
}

function drawName(layer, text, [x, y], gap, kind, taken) {
  const width = 6.8 * text.length;
  for (const [left, anchor] of [[x + gap, "start"], [x - gap - width, "end"]]) {
    const box = [left, y - 7, left + width, y + 7];
    if (left >= 0 && left + width <= view.width && isFree(box, taken)) {
      taken.push(box);
      add(layer, "text", { class: kind, x: anchor === "start" ? left : left + width, y, "text-anchor": anchor }, text);
      return;
    }
  }
}

function drawPlaces(layer) {
  const visible = (places) => places.map((p) => ({ ...p, xy: onScreen(p.at) })).filter((p) => inView(p.xy));
  const [visits, picks, taken] = [visible(data.visits), visible(data.picks), []];
  for (const { xy, label, times } of visits) {
    // A visit that a pin would hide shows as a ring around it.
    const hidden = picks.some((pick) => Math.hypot(pick.xy[0] - xy[0], pick.xy[1] - xy[1]) < 2);
    add(add(layer, "circle", { class: "visit", cx: xy[0], cy: xy[1], r: hidden ? PIN + 5 : 6 }), "title", {}, label + times);
  }
  for (const pick of picks) {
    pick.spot = freeSpot(pick.xy, taken);
    taken.push(pinBox(pick.spot));
    if (`${pick.spot}` !== `${pick.xy}`) add(layer, "path", { class: "leader", d: `M${pick.xy}L${pick.spot}` });
  }
  for (const { spot, rank, label } of picks) {
    const pin = add(layer, "g", { class: "pick", id: `pin-${rank}`, transform: `translate(${spot})` });
    add(pin, "circle", { r: PIN });
    add(pin, "text", {}, rank);
    add(pin, "title", {}, byId(`pick-${rank}`).lastChild.innerText.replace(/\n+/g, "\n"));
    pin.onpointerenter = () => light(rank, true);
    drawName(layer, shortened(label), spot, PIN + 6, "name", taken);
  }
  taken.push(...visits.map(({ xy }) => pinBox(xy, 5)));
  for (const { xy, label, times } of visits.slice(0, 200)) {
    drawName(layer, shortened(label) + times, xy, 9, "name quiet", taken);
  }
}

function drawTiles() {
  const zoom = Math.round(view.zoom);
  const [count, wanted] = [2 ** zoom, new Set()];
  const size = worldPixels() / count;
  const [left, top] = [view.x * count - view.width / 2 / size, view.y * count - view.height / 2 / size];
  for (let x = Math.floor(left); byId("streets").checked && (x - left) * size < view.width; x++) {
    for (let y = Math.max(0, Math.floor(top)); y < count && (y - top) * size < view.height; y++) {
      const key = `${zoom}/${x}/${y}`;
      if (!tiles.has(key)) {
        const href = `https://tile.openstreetmap.org/${zoom}/${((x % count) + count) % count}/${y}.png`;
        const tile = add(byId("tiles"), "image", { href, opacity: 0 });
        tile.onload = () => tile.setAttribute("opacity", 0.7);
        tile.onerror = () => (byId("offline").hidden = false);
        tiles.set(key, tile);
      }
      const frame = { x: (x - left) * size, y: (y - top) * size, width: size, height: size };
      for (const [name, value] of Object.entries(frame)) tiles.get(key).setAttribute(name, value);
      wanted.add(key);
    }
  }
  for (const [key, tile] of tiles) if (!wanted.has(key) && tiles.delete(key)) tile.remove();
}

function draw() {
  const layer = byId("shapes");
  layer.replaceChildren();
  drawTiles();
  drawGrid(layer);
  const dots = data.others.map(onScreen).filter(inView);
  add(layer, "path", { class: "others", d: dots.map((xy) => `M${xy}h0`).join("") });
  if (data.area?.km) add(layer, "polygon", { class: "area", points: ring(data.area).map(onScreen).join(" ") });
  if (data.area) add(layer, "path", { class: "cross", d: `M${onScreen(data.area.at)}m-8 0h16m-8-8v16` });
  drawPlaces(layer);
  drawScale(layer);
}

function fit(positions) {
  const points = (positions.length ? positions : [data.middle]).map(project);
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b));
  const room = (pixels, along) => Math.max(pixels - 2 * MARGIN, 1) / (along.at(-1) - along[0]);
  const scale = Math.min(room(view.width, xs), room(view.height, ys));
  view.zoom = clamp(Math.log2(scale / TILE), ZOOMS[0], 16);
  [view.x, view.y] = [xs, ys].map((along) => (along[0] + along.at(-1)) / 2);
  draw();
}

function zoomBy(change, x = view.width / 2, y = view.height / 2) {
  const before = worldPixels();
  view.zoom = clamp(view.zoom + change, ...ZOOMS);
  view.x += (x - view.width / 2) * (1 / before - 1 / worldPixels());
  view.y += (y - view.height / 2) * (1 / before - 1 / worldPixels());
  draw();
}

function light(rank, scroll) {
  for (const element of document.querySelectorAll(".lit")) element.classList.remove("lit");
  for (const id of [`pin-${rank}`, `pick-${rank}`]) byId(id)?.classList.add("lit");
  if (scroll) byId(`pick-${rank}`).scrollIntoView({ block: "nearest" });
}

function measure() {
  ({ width: view.width, height: view.height } = map.getBoundingClientRect());
}

// A history can span continents, so the first view takes in only the visits near the answer.
function firstView() {
  const answer = data.picks.map((pick) => pick.at);
  if (data.area) answer.push(data.area.at, ...(data.area.km ? ring(data.area) : []));
  const visits = data.visits.map((visit) => visit.at);
  fit(answer.length ? answer : visits);
  const close = ([x, y]) => inView([x / 2 + view.width / 4, y / 2 + view.height / 4]);
  if (!data.area?.km) fit([...answer, ...visits.filter((at) => close(onScreen(at)))]);
}

for (const { rank, at } of data.picks) {
  const entry = byId(`pick-${rank}`);
  entry.onpointerenter = () => light(rank, false);
  entry.onfocus = () => {
    [view.x, view.y] = project(at);
    draw();
    light(rank, false);
  };
}
let grabbed = null;
map.onpointerdown = (event) => {
  grabbed = event;
  map.setPointerCapture(event.pointerId);
};
map.onlostpointercapture = () => (grabbed = null);
map.onpointermove = (event) => {
  if (event.pointerId !== grabbed?.pointerId) return;
  view.x -= (event.clientX - grabbed.clientX) / worldPixels();
  view.y = clamp(view.y - (event.clientY - grabbed.clientY) / worldPixels(), -0.25, 1.25);
  grabbed = event;
  draw();
};
map.onwheel = (event) => {
  event.preventDefault();
  const frame = map.getBoundingClientRect();
  zoomBy(clamp(-event.deltaY / 200, -1, 1), event.clientX - frame.left, event.clientY - frame.top);
};
byId("closer").onclick = () => zoomBy(1);
byId("farther").onclick = () => zoomBy(-1);
byId("everything").onclick = () => fit([...data.picks, ...data.visits].map((place) => place.at));
byId("streets").onchange = ({ target }) => {
  byId("credit").hidden = !target.checked;
  byId("offline").hidden = true;
  draw();
};
window.onresize = () => {
  measure();
  draw();
};
measure();
firstView();
