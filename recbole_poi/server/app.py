"""The FastAPI application."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from plotly.offline import get_plotlyjs
from starlette.exceptions import HTTPException

from recbole_poi import __version__
from recbole_poi.errors import UnknownIdError, UserError, did_you_mean
from recbole_poi.reports.pages import render
from recbole_poi.server.batching import Batcher
from recbole_poi.server.bodies import RecommendBody, SimilarBody
from recbole_poi.server.explorer import about, explore
from recbole_poi.server.guard import Guard
from recbole_poi.server.watcher import Watcher
from recbole_poi.terminal import printable


def make_app(folder: Path, token: str | None = None) -> FastAPI:
    """Return an application that answers from a run folder, and follows its replacements."""
    watcher = Watcher(folder)

    @asynccontextmanager
    async def watching(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        threading.Thread(target=watcher.watch, args=[stop], daemon=True).start()
        yield
        stop.set()

    # FastAPI's own /docs would fetch its scripts from another site.
    app = FastAPI(
        title="RecBole-POI", version=__version__, lifespan=watching, docs_url=None, redoc_url=None
    )
    app.state.watcher = watcher
    app.add_middleware(Guard, token=token)
    for kind in (UserError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refusal)
    _add_answers(app, watcher)
    _add_pages(app, watcher)
    return app


def _add_answers(app: FastAPI, watcher: Watcher) -> None:
    """An answer takes milliseconds of one core, so none is handed to another thread."""
    batcher = Batcher()

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Say which run is served, and whether a newer folder was refused."""
        model = watcher.service.run.result.model
        return {
            "status": "ok",
            "model": model,
            "version": watcher.version,
            "stale": watcher.is_stale,
        }

    @app.post("/recommend")
    async def recommend(body: RecommendBody) -> JSONResponse:
        """Recommend places to one person."""
        service = watcher.service
        answer = await batcher.answer(service, body.user, body.model_dump(exclude={"user"}))
        return JSONResponse({"places": service.writer.records(answer), "notes": answer.notes})

    @app.post("/similar")
    async def similar(body: SimilarBody) -> JSONResponse:
        """List the places most like one."""
        service = watcher.service
        request = service.requests.read(body.model_dump(), favour_near=False)
        answer = service.ranker.similar_to(service.places.find(body.place), request)
        return JSONResponse({"places": service.writer.records(answer), "notes": answer.notes})


def _add_pages(app: FastAPI, watcher: Watcher) -> None:
    @app.get("/", include_in_schema=False)
    async def explorer() -> HTMLResponse:
        return HTMLResponse(render("explorer.html"))

    @app.get("/plotly.js", include_in_schema=False)
    def plotly() -> Response:
        return Response(
            get_plotlyjs(), headers={"Cache-Control": "max-age=3600"}, media_type="text/javascript"
        )

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        bodies = {"/recommend": RecommendBody.model_fields, "/similar": SimilarBody.model_fields}
        return HTMLResponse(render("api.html", bodies=bodies))

    @app.get("/about", include_in_schema=False)
    async def about_the_run() -> JSONResponse:
        return JSONResponse(about(watcher.service))

    @app.post("/explore", include_in_schema=False)
    async def with_map(body: RecommendBody) -> JSONResponse:
        return JSONResponse(explore(watcher.service, body.model_dump()))


async def _refusal(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": printable(_cause(request, error.errors()[0]))}, 422)
    return JSONResponse({"error": str(error)}, 404 if isinstance(error, UnknownIdError) else 400)


def _cause(request: Request, problem: dict[str, Any]) -> str:
    fields = (SimilarBody if request.url.path == "/similar" else RecommendBody).model_fields
    name, *inside = problem["loc"][1:] or [None]
    if not isinstance(name, str):
        return "The body must be a JSON object, with the header Content-Type: application/json."
    if name not in fields:
        return f"There is no field {name!r}.{did_you_mean(name, fields) or ' See /docs.'}"
    if inside:  # It takes several forms, and the value has none of them.
        return f"{name} cannot be read, or is too long. It takes: {fields[name].description}"
    return f"{name}: {problem['msg']}."
