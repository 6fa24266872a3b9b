// Asks the server again whenever a control changes. Text only ever enters the page as text.
const byId = (id) => document.getElementById(id);
const state = { about: null, visited: [], near: null, latest: 0, listens: false };

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (byId("token").value) headers.Authorization = `Bearer ${byId("token").value}`;
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  if (response.status === 401) byId("token-field").hidden = false;
  const answer = await response.json();
  if (!response.ok) throw new Error(response.status === 401 ? "Enter the server's token." : answer.error);
  return answer;
}

function question() {
  const user = byId("user").value.trim() || null;
  const isPersonal = user || state.visited.length;
  byId("hour").disabled = !state.about.day || (isPersonal && !state.about.reads_time);
  byId("radius").disabled = byId("anywhere").hidden = !state.near;
  const hour = !byId("hour").disabled && byId("hour").value;
  return {
    user,
    visited: state.visited.map(([id]) => id),
    words: byId("words").value.trim() || null,
    at: hour ? `${state.about.day}T${hour}` : null,
    near: state.near,
    radius_km: (state.near && Number(byId("radius").value)) || null,
  };
}

function visit(place) {
  state.visited.push(place);
  refresh();
}

function showHistory() {
  const chips = state.visited.map(([, label], position) => {
    const onclick = () => {
      state.visited.splice(position, 1);
      refresh();
    };
    return make("button", { onclick, title: "Remove from the history" }, `${label} ×`);
  });
  byId("history").replaceChildren(...chips);
}

function showList(places, picks) {
  const items = places.map((place, position) => {
    const { id, label } = picks[position];
    const distance = place.distance_km === null ? "" : `${place.distance_km.toFixed(1)} km away`;
    const facts = [place.categories.join(", "), distance].filter(Boolean).join(" · ");
    const reasons = place.reasons.map((reason) => make("p", { className: "reason" }, reason));
    const item = make(
      "li",
      { tabIndex: 0 },
      make("span", { className: "rank" }, place.rank),
      make("div", {}, make("h3", {}, label), make("p", { className: "facts" }, facts), ...reasons),
      make("button", { onclick: () => visit([id, label]) }, "Been here"),
    );
    item.dataset.rank = place.rank;
    return item;
  });
  byId("list").replaceChildren(...items);
}

async function refresh() {
  const number = ++state.latest;
  showHistory();
  try {
    if (!state.about) {
      state.about = await ask("about");
      byId("title").textContent = state.about.title;
      byId("users").replaceChildren(...state.about.users.map((value) => make("option", { value })));
      document.querySelector("main").hidden = !state.about.has_map;
    }
    const { places, notes, shapes } = await ask("explore", question());
    if (number !== state.latest) return; // A later question has overtaken this one.
    byId("error").textContent = places.length ? "" : "No place qualifies.";
    byId("notes").replaceChildren(...notes.map((note) => make("p", {}, note)));
    showList(places, shapes.picks);
    if (state.about.has_map) await drawMap(shapes);
  } catch (error) {
    if (number !== state.latest) return;
    byId("error").textContent = error.message;
    byId("list").replaceChildren();
  }
}

async function drawMap(shapes) {
  await showMap(shapes);
  if (state.listens) return;
  state.listens = true;
  element.on("plotly_click", ({ points: [point] }) => point.customdata && visit(point.customdata));
}

function moveTo(near) {
  state.near = near;
  refresh();
}

byId("here").onclick = () => {
  const { lat, lon } = element.layout.map.center;
  moveTo([lat, ((((lon + 180) % 360) + 360) % 360) - 180]);
};
byId("anywhere").onclick = () => moveTo(null);
document.querySelector("form").onchange = refresh;
document.querySelector("form").onsubmit = (event) => event.preventDefault();
refresh();
