"""The server gives the command's answers, refuses what it must, and follows its folder."""

import asyncio
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient
from loopback import isolated

import recbole_poi
from recbole_poi.cli.main import main
from recbole_poi.server.app import make_app
from recbole_poi.serving.service import Service


def client_of(folder, token=None, host="localhost:8000"):
    return TestClient(make_app(folder, token), base_url=f"http://{host}")


@pytest.fixture(scope="module")
def folder(folder_of):
    return folder_of("Locus", task="next", query_time="target", epochs=3)


@pytest.fixture(scope="module")
def client(folder):
    return client_of(folder)


@pytest.mark.parametrize(
    ("path", "body", "flags"),
    [
        ("/recommend", {"user": "u1", "top": 4}, ["--user=u1", "--top=4"]),
        (
            "/recommend",
            {"visited": [["p1", "2024-05-01T10:00"]], "per_name": 1},
            ["--visited=p1@2024-05-01T10:00", "--per_name=1"],
        ),
        (
            "/recommend",
            {"visited": [{"item_id": "p1"}], "exclude": ["p2"]},
            ["--visited=p1", "--exclude=p2"],
        ),
        ("/recommend", {}, []),
        ("/similar", {"place": "p1"}, ["--similar=p1"]),
    ],
)
def test_it_answers_as_the_command_does(path, body, flags, client, folder, capsys):
    assert main(["recommend", str(folder), "--format=json", *flags]) == 0
    answer = client.post(path, json=body).json()
    assert answer["places"] == json.loads(capsys.readouterr().out) != []
    assert list(answer) == ["places", "notes"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"user": "nobody"}', 404, "no user 'nobody'"),
        ('{"exclude": ["nowhere"]}', 404, "nowhere"),
        ('{"radius_km": 1}', 400, "needs a centre"),
        ('{"top": 101}', 422, "top"),
        ('{"usr": "u1"}', 422, "user"),
        ('{"map_file": "x.html"}', 422, "map_file"),
        ('{"near": [NaN, 0]}', 422, "near"),
        ('{"user": "\\ud800"}', 422, "user"),
        ('{"where": {"a": "\\ud800"}}', 400, "no column"),
        ('{"user": "u1", "at": 1e300}', 400, "as a time"),
        ("[1]", 422, "JSON object"),
        ("{", 422, "JSON object"),
        ('{"words": "%s"}' % ("a" * 300_000), 413, "at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_its_cause(body, status, cause, client):
    response = client.post("/recommend", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status and cause in response.json()["error"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("127.0.0.1", 200),
        ("[::1]:80", 200),
        ("shop.example", 400),
        ("localhost.example", 400),
        ("[", 400),
    ],
)
def test_without_a_token_the_host_must_be_this_machine(host, status, client):
    assert client.post("/recommend", json={}, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("sent", "status"), [("", 401), ("Bearer sesam", 401), ("Bearer sesame", 200)]
)
def test_a_token_guards_all_that_tells_of_visits(sent, status, folder):
    client = client_of(folder, "sesame", "shop.example")
    for path in ("/", "/docs", "/health", "/openapi.json"):
        response = client.get(path)
        assert response.status_code == 200 and '"u1"' not in response.text
    client.headers["Authorization"] = sent
    asked = [client.post(path, json={}) for path in ("/recommend", "/explore")]
    asked += [client.get("/about"), client.post("/similar", json={"place": "p1"})]
    assert [response.status_code for response in asked] == [status] * 4


def test_another_address_needs_a_token(folder, capsys, monkeypatch):
    monkeypatch.delenv("RECBOLE_POI_TOKEN", raising=False)
    assert main(["serve", str(folder), "--host=0.0.0.0"]) == 2
    assert "needs a token" in capsys.readouterr().err


def test_it_takes_up_a_replaced_folder_and_keeps_the_old_one_if_the_new_is_damaged(
    folder, tmp_path
):
    served = shutil.copytree(folder, tmp_path / "served")
    client = client_of(served)

    def first_after_a_look():
        client.app.state.watcher.refresh()
        place = client.post("/recommend", json={"user": "u1"}).json()["places"][0]["item_id"]
        return place, client.get("/health").json()["stale"]

    closed, _ = first_after_a_look()
    recbole_poi.load(served).update(close=closed).save(served, replace=True)
    second, stale = first_after_a_look()
    assert second != closed and not stale
    (served / "weights.npz").write_bytes(b"cut")
    assert first_after_a_look() == (second, True)
    shutil.rmtree(served)
    assert first_after_a_look() == (second, True)
    shutil.copytree(folder, served)
    assert first_after_a_look() == (closed, False)


@pytest.mark.browser
def test_the_explorer_works_by_touch_and_shows_names_as_text(folder_of, town, tmp_path):
    places = town.places.assign(
        name="<img src=x onerror=document.title='ran'>" + town.places["name"]
    )
    served = folder_of(
        "Locus", replace(town, places=places), task="next", query_time="target", epochs=3
    )
    command = isolated(sys.executable, Path(__file__).with_name("in_browser.py"), served, tmp_path)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_requests_that_wait_together_each_get_their_own_answer(folder, client, monkeypatch):
    bodies = [{"user": user} for user in ("u7", "u1", "u30", "u1", "nobody")]
    bodies += [{"user": user, "top": 3, "category": "Cafe"} for user in ("u2", "u7")]
    bodies += [{"user": user, "category": "Igloo"} for user in ("u2", "u7")]
    bodies += [{"user": "u1", "visited": ["p1"]}, {}]
    alone = [client.post("/recommend", json=body) for body in bodies]
    for_each, batches = Service.for_each, []

    def recorded(service, users, options):
        batches.append(users)
        return for_each(service, users, options)

    async def ask_at_once():
        transport = httpx.ASGITransport(make_app(folder))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as caller:
            return await asyncio.gather(*(caller.post("/recommend", json=own) for own in bodies))

    def approximate(response):
        return json.loads(response.text, parse_float=lambda n: pytest.approx(float(n), abs=1e-4))

    monkeypatch.setattr(Service, "for_each", recorded)
    together = asyncio.run(ask_at_once())
    assert batches == [["u7", "u1", "u30", "u1"], ["u2", "u7"], ["u2", "u7"]]
    assert [own.status_code for own in together] == [own.status_code for own in alone]
    assert [own.json() for own in together] == list(map(approximate, alone))
