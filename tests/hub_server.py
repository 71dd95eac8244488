"""A model hub of our own on loopback, which can stall, cut and refuse."""

import hashlib
import re
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread
from urllib.parse import urlsplit

import numpy as np
from safetensors.numpy import save

from skyloupe.inference.hub import TENSORS


def weights(megabytes, seed=0):
    """A well-formed weights file of about this size."""
    values = np.random.default_rng(seed).integers(0, 256, int(megabytes * 1e6), np.uint8)
    return save({"values": values})


class Hub(ThreadingHTTPServer):
    """Answers as huggingface.co does: weights lie behind a redirect that states their hash.

    Each request for weights takes the next of `faults`: a status, "stall", "flip", "whole",
    or a pair of "cut" or "stall" and the bytes to send first. `blocked` is for all requests.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests, self.faults = {}, [], []
        self.blocked, self.commit, self.released = None, "a" * 40, Event()

    def serve(self, model, folder=None):
        """Offers a model's real files from a folder, or else generated ones."""
        for name in model.files:
            if folder:
                content = folder / name
            else:
                content = weights(model.megabytes) if name == TENSORS else b"{}"
            self.files[model.repository, name] = content

    @property
    def starts(self):
        """The byte from which each request for weights asked."""
        asked = [headers for _, path, headers in self.requests if "/storage/" in path]
        return [int(x[1]) if (x := re.search(r"range: bytes=(\d+)", y)) else 0 for y in asked]


@contextmanager
def running_hub():
    with Hub() as hub:
        Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.released.set()
        hub.shutdown()


class Handler(BaseHTTPRequestHandler):
    def handle(self):
        if self.rfile.peek(1)[:1] == b"\5":  # as a SOCKS proxy, it agrees and then answers itself
            self.rfile.read(3)
            self.wfile.write(b"\5\0")
            self.rfile.read(10)
            self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle()

    def answer(self):
        hub, path = self.server, urlsplit(self.path).path  # a proxy gets the whole address
        hub.requests.append((self.command, self.path, str(self.headers).lower()))
        repository, _, name = path.removeprefix("/storage")[1:].partition("/resolve/main/")
        data = hub.files.get((repository, name))
        data = data.read_bytes() if isinstance(data, Path) else data
        with suppress(ConnectionError):
            if hub.blocked or data is None:
                self.fail(hub.blocked or 404)
            elif path.startswith("/storage/"):
                self.send_weights(data, hub.faults.pop(0) if hub.faults else None)
            elif name == TENSORS:
                linked = {"X-Linked-Size": len(data), "X-Linked-Etag": f'"{sha256(data)}"'}
                self.send(302, b"", Location=f"/storage{path}", **linked, **self.commit)
            else:
                self.send(200, data, **self.commit)

    do_GET = do_HEAD = answer  # noqa: N815

    @property
    def commit(self):
        return {"X-Repo-Commit": self.server.commit}

    def fail(self, fault):
        if fault == "stall":
            self.server.released.wait()
        elif fault == "login page":
            self.send(200, b"<html>Log in</html>")
        elif fault != "cut":
            self.send(fault, b"")

    def send_weights(self, data, fault):
        if isinstance(fault, int) or fault == "stall":
            self.fail(fault)
        elif fault in ("flip", "whole"):
            self.send(200, data if fault == "whole" else data[:-1] + bytes([data[-1] ^ 1]))
        else:
            kind, count = fault or (None, None)
            asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
            start = int(asked[1]) if asked else 0
            part = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"} if asked else {}
            self.send(206 if asked else 200, data[start:], count, **part)
            if kind:
                self.fail(kind)

    def send(self, status, body, count=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:count])

    def log_message(self, *_):
        pass


def sha256(data):
    return hashlib.sha256(data).hexdigest()
