"""A throwaway PostgreSQL server on loopback, and what can stand between it and the bot."""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager, closing, suppress
from itertools import count
from pathlib import Path

from tests.support.process import free_port


def find_programs():
    """The folder with initdb. Debian keeps it off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).resolve().parent


class Postgres:
    def __init__(self, programs, tls=False):
        self._tls = tls
        self.programs, self._names = programs, count()
        self._folder = Path(tempfile.mkdtemp(prefix="hare-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port, self.certificate = free_port(), self._folder / "data" / "server.crt"
        self._run("initdb", "-D", "data", "-U", "hare", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        signing = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        command = [*signing.split(), "-keyout", "data/server.key", "-out", self.certificate]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -c ssl={self._tls} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def new_database(self, *options):
        """Its address, spelt as Heroku spells it."""
        name = f"study{next(self._names)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "hare", *options, name)
        return f"postgres://hare@127.0.0.1:{self.port}/{name}"

    def hang_up(self, address):
        """Close every connection to this database, as a provider does with idle ones."""
        theirs = "datname = current_database() AND pid <> pg_backend_pid()"
        self._run("psql", address, "-c", f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {theirs}")

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


def find_pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class PgBouncer:
    """A transaction pooler that hands its two sessions round in turn."""

    def __init__(self, program, postgres):
        self.port, self._program, self._postgres = free_port(), program, postgres

    def __enter__(self):
        (settings := self._postgres._folder / f"{self.port}.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port} user=hare\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        self._process = subprocess.Popen([self._program, "--quiet", settings], user=self._postgres._user)
        while self._process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                break
            time.sleep(0.02)
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()


@asynccontextmanager
async def relay(port):
    """Yields a port that leads to this one, and an event to clear for a network that has gone silent."""
    flowing, tasks = asyncio.Event(), []
    flowing.set()

    async def copy(reader, writer):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(65536):
                await flowing.wait()
                writer.write(data)
            await flowing.wait()

    async def join(reader, writer):
        onward = await asyncio.open_connection("127.0.0.1", port)
        tasks.extend([asyncio.create_task(copy(reader, onward[1])), asyncio.create_task(copy(onward[0], writer))])

    with closing(await asyncio.start_server(join, "127.0.0.1", 0)) as server:
        try:
            yield server.sockets[0].getsockname()[1], flowing
        finally:
            for task in tasks:
                task.cancel()
