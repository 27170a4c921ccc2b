"""Throwaway PostgreSQL and Redis servers, each with a folder and a port of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import psycopg
import pytest


def program(name):
    """Its path. Without it the test is skipped, except in CI."""
    # Debian keeps PostgreSQL's programs off the PATH.
    folders = [os.environ["PATH"], "/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")]
    if path := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.1)
    return value


class Server:
    """A child process that listens on `port` and writes only in `folder`."""

    user = None
    stop_signal = signal.SIGTERM

    def __enter__(self):
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix=f"council-{type(self).__name__.lower()}-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    @property
    def log(self):
        return (self.folder / "output.log").read_text()

    def prepare(self):
        pass

    def start(self):
        with (self.folder / "output.log").open("a") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=log, stderr=log
            )
        eventually(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, self.log

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(timeout=60)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Postgres(Server):
    # It refuses to run as root.
    user = "nobody" if os.getuid() == 0 else None
    # SIGTERM would wait for every client to leave.
    stop_signal = signal.SIGINT
    _numbers = count()

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--username=council", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8"]
        command = [program("initdb"), "--no-sync", *options, "data"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.PIPE)

    def command(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [program("postgres"), "-D", "data", *address, "-c", "fsync=off"]

    def is_ready(self):
        try:
            return self.query("SELECT 1")
        except psycopg.OperationalError:
            return False

    def url(self, database="postgres"):
        return f"postgresql://council@127.0.0.1:{self.port}/{database}"

    def query(self, sql, *values, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql, values or None)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, template="template1"):
        name = f"council_{next(self._numbers)}"
        self.query(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name


class Redis(Server):
    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [program("redis-server"), *address, "--save", ""]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"
