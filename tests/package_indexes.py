"""A mirror of PyPI on loopback, which is also a proxy that plays PyTorch's indexes itself."""

import io
import re
import ssl
import subprocess
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from uuid import uuid4

_VERSIONS = {"torch": "2.{0}", "torchvision": "0.{1}"}
_BUILDS = {"cpu": (20, 35), "cu130": (20, 35), "cu126": (19, 34), "cu118": (7, 22)}


def wheel(name, version):
    """An empty package. torch needs `sympy`, which only the mirror has."""
    needs = {"torch": "Requires-Dist: sympy\n", "torchvision": "Requires-Dist: torch\n"}
    facts = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs.get(name, '')}"
    files = {
        "METADATA": facts,
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    folder = f"{name}-{version}.dist-info"
    files["RECORD"] = "".join(f"{folder}/{x},,\n" for x in (*files, "RECORD"))
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for file, text in files.items():
            archive.writestr(f"{folder}/{file}", text)
    return data.getvalue()


class Indexes(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.closing = folder, Event()
        self.pytorch = "answers"  # or "refuses", or "stalls"
        self.tunnels = 0
        self.authority = folder / "authority.pem"
        self._make_certificate("authority", "-subj", "/CN=Test authority")

    def version(self, index, name):
        if index == "simple":
            return _VERSIONS.get(name, "1.0").format(20, 35)
        if index in _BUILDS and name in _VERSIONS:
            return f"{_VERSIONS[name].format(*_BUILDS[index])}+{index}"
        return None

    def context_for(self, host):
        """A certificate for the host that was asked for, which only `authority` vouches for."""
        name = uuid4().hex
        self._make_certificate(
            name,
            *("-subj", f"/CN={host}", "-CA", "authority.pem", "-CAkey", "authority.key"),
            *("-addext", f"subjectAltName=DNS:{host}", "-addext", "basicConstraints=CA:FALSE"),
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / f"{name}.pem", self.folder / f"{name}.key")
        return context

    def _make_certificate(self, name, *words):
        command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec"]
        command += ["-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *words]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.tunnels += 1
        if self.server.pytorch == "stalls":
            self.server.closing.wait()
        if self.server.pytorch != "answers":
            self.send_error(502)
            return
        context = self.server.context_for(self.path.partition(":")[0])
        self.send_response(200)
        self.end_headers()
        with context.wrap_socket(self.connection, server_side=True) as secure:
            _Handler(secure, self.client_address, self.server)

    def do_GET(self):
        index, name, file = re.search(r"([^/]+)/([^/]+)/([^/]*)$", self.path).groups()
        if not (version := self.server.version(index, name)):
            self.send_error(404)
            return
        link = f"{name}-{version}-py3-none-any.whl"
        body = wheel(name, version) if file else f'<a href="{link}">{link}</a>'.encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/zip" if file else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def running_indexes(folder):
    with Indexes(folder) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
