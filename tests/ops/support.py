"""Helpers for tests that start servers of their own."""

import json
import os
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import psutil


def unconfigured(**variables):
    """The environment of a user who has set up no Prefect server."""
    of_a_session = ("PREFECT_API", "PREFECT_UI", "PREFECT_RESULTS", "PREFECT_CLIENT")
    return {name: value for name, value in os.environ.items() if not name.startswith(of_a_session)} | variables


def eventually(find, seconds=180):
    """Poll until `find` returns something; the limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return found


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def listening_hosts(processes):
    return {link.laddr.ip for process in processes for link in process.net_connections() if link.status == "LISTEN"}


def assert_guarded(api, workspace):
    """The server wants a password that only its owner can read, and lets no other site's page see its answers."""
    password = workspace / ".casp/prefect/password"
    assert password.stat().st_mode & 0o077 == 0
    with httpx.Client(base_url=api, headers={"Origin": "http://a.example"}, timeout=180) as client:
        assert client.post("/flows/count").status_code == 401
        answer = client.post("/flows/count", auth=tuple(password.read_text().strip().split(":")))
    assert answer.status_code == 200
    assert "access-control-allow-origin" not in answer.headers


def history(workspace, query):
    with closing(sqlite3.connect(workspace / ".casp/prefect/prefect.db")) as database:
        return database.execute(query).fetchall()


@contextmanager
def webhook(status=200):
    """Yield a loopback address and the list of JSON messages that it has received."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", received
        server.shutdown()
