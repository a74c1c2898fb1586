"""Serving the lessons to this computer alone."""

import os
import runpy
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from bothways.errors import InputError
from bothways.notebooks import FOLDER
from bothways.teaching.course import LESSONS, Lesson

HOST = "127.0.0.1"
USUAL_PORT = 2718


def serve(lesson: Lesson | None, port: int | None, browser: bool) -> None:
    """Every lesson as a page that runs but cannot be edited, until Ctrl-C."""
    with listen(port) as listener, suppress(KeyboardInterrupt):
        import marimo
        import uvicorn

        # Pages run as threads of this process, so each finds these already loaded.
        import_module("bothways.teaching.bench")
        # With one address for marimo's scripts, the browser loads them once for all the lessons.
        pages = marimo.create_asgi_app(quiet=True, asset_url="/.")
        pages = pages.with_app(path="", root=str(FOLDER / "contents.py"))
        for own in LESSONS:
            pages = pages.with_app(path=f"/{own.name}", root=str(FOLDER / own.file))
        config = uvicorn.Config(
            _local_only(pages.build()), log_level="critical", timeout_graceful_shutdown=1
        )
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        address += f"{lesson.name}/" if lesson else ""
        print(f"The lessons are at {address}\nPress Ctrl-C to stop.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(config).run([listener])
    # Python would wait for the pages' threads, which marimo never stops and which may be sampling.
    os._exit(0)


def edit(lesson: Lesson, port: int | None, browser: bool) -> None:
    """marimo's editor, which asks for its access token, on a copy in the current folder."""
    with listen(port) as listener:
        port = listener.getsockname()[1]
    original, copy = FOLDER / lesson.file, Path.cwd() / lesson.file
    if copy.resolve() == original.resolve():
        raise InputError("this folder holds the lessons themselves: run --edit from another one")
    try:
        with copy.open("xb") as file:
            file.write(original.read_bytes())
        print(f"Copied the lesson to {copy.name}.", flush=True)
    except FileExistsError:
        print(f"Opening your copy, {copy.name}. Rename or delete it to start afresh.", flush=True)
    options = ["--host", HOST, "--port", str(port), "--token", "--skip-update-check"]
    options += ["--no-sandbox", "--config", "runtime.auto_instantiate=true"]
    # As `python -m marimo`, but in this process, so that none is left over when it ends.
    sys.argv = ["marimo", "--yes", "edit", str(copy), *options, *["--headless"] * (not browser)]
    runpy.run_module("marimo", run_name="__main__")


def listen(port: int | None) -> socket.socket:
    """On `port`; if none is asked for, on the usual one or else on any that is free."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot listen on port {port} ({cause}): give another --port") from None


def _local_only(app: Any) -> Any:
    """Refuse what another web site asks through the student's browser, as marimo would not."""

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope.get("headers", ()))
        host = headers.get(b"host", b"")
        local = host.partition(b":")[0] in (HOST.encode(), b"localhost")
        own = headers.get(b"origin") in (None, b"http://" + host)
        if scope["type"] == "lifespan" or (local and own):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await send({"type": "http.response.start", "status": 403})
            await send({"type": "http.response.body", "body": b"For this computer only."})

    return guarded
