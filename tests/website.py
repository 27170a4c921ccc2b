"""A web site on loopback, whose pages a test sets."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.server.before_answering()
        status, headers, body = self.server.pages.get(self.path, (404, {}, b"No such page"))
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Website(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.requests = {}, []
        self.before_answering = lambda: None

    def page(self, path, body=b"", media_type="text/plain", status=200, headers=None):
        self.pages[path] = status, {"Content-Type": media_type, **(headers or {})}, body
        return self.url + path

    def redirect(self, path, target):
        return self.page(path, status=302, headers={"Location": target})


@contextmanager
def website():
    with Website() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        try:
            yield site
        finally:
            site.shutdown()
