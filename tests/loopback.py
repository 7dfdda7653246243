"""A scripted HTTP server on loopback, and the replies of the real services."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    time: float

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def prompt(self):
        return json.loads(self.body)["messages"][0]["content"]


@dataclass
class Reply:
    body: bytes | str | dict = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_off: bool = False  # Drop the connection halfway through the body.


class Server:
    """Answers from `script` while it lasts, and then with `handler`."""

    def __init__(self):
        self.requests, self.script = [], []
        self.handler = lambda request: Reply("Not Found", 404)
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                query = dict(parse_qsl(url.query))
                request = Request(
                    self.command, url.path, query, dict(self.headers), body, time.monotonic()
                )
                server.requests.append(request)
                reply = server.script.pop(0) if server.script else server.handler(request)
                content = json.dumps(reply.body) if isinstance(reply.body, dict) else reply.body
                content = content.encode() if isinstance(content, str) else content
                self.send_response(reply.status)
                for name, value in ({"Content-Length": len(content)} | reply.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(content[: len(content) // 2] if reply.cut_off else content)

            do_POST = do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.handle_error = lambda *_: None  # Clients hang up on purpose.
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()


@contextmanager
def failing_proxy(monkeypatch, start):
    """Send all requests through a loopback port where nothing listens. Yields its address."""
    for variable in ("no_proxy", "http_proxy", "https_proxy"):
        monkeypatch.delenv(variable, raising=False)
        monkeypatch.delenv(variable.upper(), raising=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*closed.getsockname())
        monkeypatch.setenv("all_proxy", start + address)
        yield address


def article(pmid, title=None, inside="", after=""):
    title = f"Title {pmid}." if title is None else title
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article>'
        f"<ArticleTitle>{title}</ArticleTitle>{inside}</Article>{after}</MedlineCitation></PubmedArticle>"
    )


def article_set(*articles, subset=""):
    # A DTD newer than any that Biopython ships.
    doctype = f'<!DOCTYPE PubmedArticleSet SYSTEM "pubmed_990101.dtd"{subset}>'
    return f'<?xml version="1.0" ?>\n{doctype}\n<PubmedArticleSet>{"".join(articles)}</PubmedArticleSet>'


def efetch(request, unknown=()):
    pmids = [int(pmid) for pmid in request.form["id"].split(",")]
    return Reply(article_set(*(article(pmid) for pmid in reversed(pmids) if pmid not in unknown)))


def completion(text):
    return Reply({"choices": [{"message": {"role": "assistant", "content": text}}]})
