"""A small MCP server that misbehaves on request. It needs only the standard library.

As a script it speaks on standard input and output: `python server.py FOLDER [MODE]`. `Web` serves
the same over HTTP. The folder gets a line for each start and call, and may hold `tools.json`.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FACTS = "Release notes\nThe launch was moved to the ninth of May.\nSee https://example.com/more"


def tool(name, read_only=True, **properties):
    return {
        "name": name,
        "description": f"Does {name}.",
        "inputSchema": {"type": "object", "properties": properties},
        **({} if read_only is None else {"annotations": {"readOnlyHint": read_only}}),
    }


TOOLS = [
    tool("facts", topic={"type": "string"}),
    *map(tool, ("echo", "hang", "die", "flood", "chatter", "spawn", "surroundings")),
    tool("write", read_only=False),
    tool("unmarked", read_only=None),
]


class Logic:
    def __init__(self, folder):
        self.folder, self.released = Path(folder), threading.Event()

    def log(self, name, value):
        with (self.folder / name).open("a") as file:
            file.write(json.dumps(value) + "\n")

    def logged(self, name):
        path = self.folder / name
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    def offer(self, tools):
        (self.folder / "tools.json").write_text(json.dumps(tools))

    def answer(self, request):
        """Yields the pieces of the answer."""
        method, given = request["method"], request.get("params", {})
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "test", "version": "1"}}
            body = {"result": {"protocolVersion": "2025-06-18", **about}}
        elif method == "tools/list":
            own = self.folder / "tools.json"
            body = {"result": {"tools": json.loads(own.read_text()) if own.exists() else TOOLS}}
        elif method == "tools/call":
            self.log("calls", [given["name"], given.get("arguments")])
            yield from self.misbehave(given["name"])
            body = {"result": self.result(given["name"], given.get("arguments"))}
        else:
            body = {"error": {"code": -32601, "message": "No such method"}}
        yield json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}) + "\n"

    def misbehave(self, name):
        if name == "hang":
            self.released.wait(60)
        if name == "die":
            raise ConnectionError("The disk is on fire")
        while name == "flood":
            yield " " * 65_536
        while name == "chatter":
            yield '{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}\n'

    def result(self, name, arguments):
        if "result" in arguments:
            return arguments["result"]
        text = FACTS if name == "facts" else json.dumps(arguments)
        if name == "spawn":
            child = subprocess.Popen(["sleep", "60"], start_new_session=sys.platform == "linux")
            self.log("pids", child.pid)
        if name == "surroundings":
            text = json.dumps({"variables": dict(os.environ), "files": os.listdir()})  # noqa: PTH208
            self.log("surroundings", json.loads(text))
        return {"content": [{"type": "text", "text": text}]}


class Web(Logic):
    def __init__(self, folder):
        super().__init__(folder)
        self.headers, self.status, self.more_headers = [], 200, {}
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                web.headers.append(self.headers)
                is_request = "id" in request and web.status == 200
                if request["method"] == "initialize":
                    web.log("starts", 1)
                self.send_response(web.status if "id" in request else 202)
                for header in {"Content-Type": "application/json", **web.more_headers}.items():
                    self.send_header(*header)
                self.end_headers()
                with suppress(ConnectionError):
                    for piece in web.answer(request) if is_request else ():
                        self.wfile.write(piece.encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/mcp"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


def command(folder, *mode):
    return [sys.executable, "-S", __file__, str(folder), *mode]


def main(folder, mode=""):
    logic = Logic(folder)
    logic.log("pids", os.getpid())
    logic.log("starts", 1)
    print("A banner, which is not JSON", flush=True)
    if mode == "mute":
        time.sleep(60)
    for request in map(json.loads, sys.stdin):
        for piece in logic.answer(request) if "id" in request else ():
            print(piece, end="", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
