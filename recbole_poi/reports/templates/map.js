// Draws the shapes of serving/map_page.py with Plotly, which provides panning and zooming.
const COLOURS = { pick: "#b8400b", visit: "#1f63b5", other: "#b5b2a7", ground: "#f3f2ee" };
const TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const KM_PER_DEGREE = 111.195;
const element = document.getElementById("map");
const streets = document.getElementById("streets");

// Plotly reads tags and entities in a tooltip, as HTML does.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function trace(positions, style) {
  const lat = positions.map((at) => at[0]);
  const lon = positions.map((at) => at[1]);
  return { type: "scattermap", lat, lon, mode: "markers", hoverinfo: "none", ...style };
}

function circle({ at: [latitude, longitude], km }) {
  return Array.from({ length: 73 }, (_, step) => {
    const north = (km / KM_PER_DEGREE) * Math.cos((step * Math.PI) / 36);
    const east = (km / KM_PER_DEGREE) * Math.sin((step * Math.PI) / 36);
    return [latitude + north, longitude + east / Math.cos((latitude * Math.PI) / 180)];
  });
}

// Returns the centre and the zoom that show all the positions.
function viewOf(positions) {
  const [south, west] = [0, 1].map((axis) => Math.min(...positions.map((at) => at[axis])));
  const [north, east] = [0, 1].map((axis) => Math.max(...positions.map((at) => at[axis])));
  const center = { lat: (south + north) / 2, lon: (west + east) / 2 };
  const height = (north - south) / Math.cos((center.lat * Math.PI) / 180);
  const legend = document.querySelector("footer").offsetHeight;
  const clearHeight = Math.max(element.clientHeight - 2 * legend, element.clientHeight / 2);
  const degreesPerPixel = Math.max((east - west) / element.clientWidth, height / clearHeight);
  return { center, zoom: Math.min(15, Math.log2(360 / 512 / degreesPerPixel) - 0.4) };
}

// `named` has the id and the label of each of `others`, if they can be tapped.
async function showMap({ middle, area, picks, visits, others, named }) {
  const placed = picks.filter((pick) => pick.at);
  const visited = visits.filter((visit) => visit.at);
  // Recommendations at one position share a marker.
  const spots = Object.values(Object.groupBy(placed, (pick) => String(pick.at)));
  const outline = area?.km ? circle(area) : [];
  const traces = [
    trace(others, {
      marker: { size: named.length ? 8 : 5, color: COLOURS.other },
      customdata: named,
      hovertext: named.map(([, label]) => asText(label)),
      hoverinfo: named.length ? "text" : "none",
    }),
    trace(outline, { mode: "lines", line: { width: 1.5, color: COLOURS.pick } }),
    trace(area ? [area.at] : [], { marker: { size: 9, color: "#1d2329" } }),
    trace(visited.map((visit) => visit.at), {
      marker: { size: 12, color: COLOURS.visit },
      hovertext: visited.map((visit) => asText(visit.label)),
      hoverinfo: "text",
    }),
    trace(spots.map((spot) => spot[0].at), {
      mode: "markers+text",
      customdata: spots.map(([{ id, label }]) => [id, label]),
      marker: { size: 26, color: COLOURS.pick, allowoverlap: true },
      text: spots.map((spot) => spot[0].rank + (spot.length > 1 ? "+" : "")),
      textfont: { color: "#fff", size: 13 },
      hovertext: spots.map((spot) => spot.map((p) => `${p.rank}. ${asText(p.label)}`).join("<br>")),
      hoverinfo: "text",
    }),
  ];
  // This style names no fonts or tiles, so nothing is fetched.
  const ground = { id: "ground", type: "background", paint: { "background-color": COLOURS.ground } };
  // A style must have `sources`, which Plotly drops on a later drawing if it is empty.
  const unused = { type: "geojson", data: { type: "Point", coordinates: [0, 0] } };
  const style = { version: 8, sources: { unused }, layers: [ground] };
  const view = viewOf([middle, ...outline, ...placed.map((pick) => pick.at)]);
  const layout = { map: { style, ...view, layers: tileLayers() }, margin: { t: 0, r: 0, b: 0, l: 0 }, showlegend: false };
  const buttons = [["zoomInMap", "zoomOutMap", "resetViewMap"]];
  await Plotly.react(element, traces, layout, { responsive: true, displaylogo: false, displayModeBar: true, modeBarButtons: buttons });

  for (const item of document.querySelectorAll("li[data-rank]")) {
    const { at } = picks[item.dataset.rank - 1];
    item.onfocus = () => at && Plotly.relayout(element, { "map.center": { lat: at[0], lon: at[1] } });
  }
}

function tileLayers() {
  return streets.checked ? [{ below: "traces", sourcetype: "raster", source: [TILES] }] : [];
}

streets.onchange = () => {
  document.getElementById("credit").hidden = !streets.checked;
  Plotly.relayout(element, { "map.layers": tileLayers() });
};
