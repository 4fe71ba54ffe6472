"""nginx on loopback with two workers and a slow upstream, loaded by wrk."""

import contextlib
import http.client
import os
import re
import ssl
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from services.server import HOST, TIMEOUT, Command, Server, connect, find_program, is_listening

WORKERS = 2
UPSTREAM_SECONDS = 0.2
STALL_SECONDS = 1
PAGE = "<p>" + "Some words. " * 50 + "</p>\n"

# nginx opens the files that it serves with O_NONBLOCK, so a FIFO among them stalls nothing. But a
# certificate whose name has a variable is read at each handshake, with plain blocking calls.
CONFIGURATION = """
daemon off;
worker_processes {workers};
pid nginx.pid;
error_log stderr;
events {{ }}
http {{
    access_log off;
    keepalive_requests 1000000000;
    client_body_temp_path temporary;
    proxy_temp_path temporary;
    fastcgi_temp_path temporary;
    scgi_temp_path temporary;
    uwsgi_temp_path temporary;
    server {{
        listen {host}:{port} reuseport;
        root pages;
        location /status {{ stub_status; }}
        location /slow {{ proxy_pass http://{upstream}; }}
    }}
    server {{
        listen {host}:{tls_port} ssl;
        ssl_certificate $ssl_server_name.pem;
        ssl_certificate_key $ssl_server_name.pem;
    }}
}}
"""


class SlowHandler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        time.sleep(UPSTREAM_SECONDS)
        with contextlib.suppress(ConnectionError):  # the load has ended
            self.send_response(204)
            self.end_headers()

    def log_message(self, *_: object) -> None:
        """Keeps stderr clear."""


def has_open(pid: int, file: Path) -> bool:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if descriptor.readlink() == file:
                return True
    return False


class Nginx(Server):
    """`upstream` is an address and port, and `fifo` is what a stalled worker reads."""

    def start(self) -> None:
        self.port, self.tls_port = self.reserve_port(), self.reserve_port()
        self.upstream = self.start_upstream()
        self.fifo = self.folder.resolve() / "stalled.pem"
        os.mkfifo(self.fifo)
        (self.folder / "pages").mkdir()
        (self.folder / "pages/index.html").write_text(PAGE)
        (self.folder / "nginx.conf").write_text(CONFIGURATION.format(
            workers=WORKERS, host=HOST, port=self.port, tls_port=self.tls_port,
            upstream=self.upstream))
        for name in self.fifo.name, "pages", "pages/index.html", "nginx.conf":  # whatever the umask
            (self.folder / name).chmod(0o755)
        self.pid = self.cleanup.enter_context(self.started(
            [find_program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"])).pid
        self.wait_for(lambda: is_listening(self.port) and len(self.children()) == WORKERS,
                      "nginx to start")

    def start_upstream(self) -> str:
        upstream = self.cleanup.enter_context(ThreadingHTTPServer((HOST, 0), SlowHandler))
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        self.cleanup.callback(upstream.shutdown)
        return f"{HOST}:{upstream.server_port}"

    def requests_served(self) -> int:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, TIMEOUT)) as client:
            client.request("GET", "/status")
            return int(re.findall(rb"\d+ \d+ (\d+)", client.getresponse().read())[0])

    def wrk(self, connections: int, path: str) -> Command:
        return [find_program("wrk"), "--threads=1", f"--connections={connections}",
                f"--duration={TIMEOUT}", f"http://{HOST}:{self.port}{path}"]

    @contextlib.contextmanager
    def load(self) -> Iterator[None]:
        """Most requests are for a file, and a few go to the upstream."""
        before = self.requests_served()
        with self.started(self.wrk(2, "/slow")), self.started(self.wrk(16, "/index.html")):
            self.wait_for(lambda: self.requests_served() > before + 10_000, "wrk")
            yield

    def stall_worker(self) -> int:
        """Keeps a worker in a read of the FIFO for a second. Returns its id."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        with tls.wrap_socket(connect(self.tls_port), server_hostname=self.fifo.stem,
                             do_handshake_on_connect=False) as client:
            with open(self.fifo, "r+b", buffering=0):  # without a writer, the open would block
                client.setblocking(False)
                with contextlib.suppress(ssl.SSLWantReadError):
                    client.do_handshake()
                stalled = self.wait_for(
                    lambda: [pid for pid in self.children() if has_open(pid, self.fifo)],
                    "a worker to open the FIFO")[0]
                time.sleep(STALL_SECONDS)
            self.wait_for(lambda: not has_open(stalled, self.fifo), "the worker to go on")
        return stalled
