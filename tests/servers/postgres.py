"""A real PostgreSQL server, in a temporary folder."""

import contextlib
import itertools
import os
import shutil
import signal
import tempfile
from pathlib import Path

from tests.servers.process import FULL_DISK_BYTES, LOOPBACK, Server, free_port, limit_files, program, run

USER = "driftgate"


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    return program(name, "postgresql", sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))


class Postgres(Server):
    def __init__(self):
        initdb, postgres = postgres_program("initdb"), postgres_program("postgres")
        self.port, self._numbers = free_port(), itertools.count()
        self.folder = Path(tempfile.mkdtemp(prefix="driftgate-postgres-"))
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        run(initdb, "-D", "data", "-U", USER, "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", **options)
        words = [postgres, "-D", "data", "-h", LOOPBACK, "-p", self.port, "-k", ""]
        ready = "database system is ready to accept connections"
        super().__init__(words, self.folder / "postgres.log", ready, signal.SIGQUIT, **options)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def fill_disk(self):
        """Until the next start. The server shuts down once it cannot write its log of transactions."""
        for process_id in self.process_ids():
            with contextlib.suppress(RuntimeError):  # it has ended meanwhile
                limit_files(process_id, FULL_DISK_BYTES, **self._options)

    def process_ids(self):
        """The server's first process, and then its children."""
        return [self._process.pid, *map(int, run(program("pgrep", "procps"), "-P", self._process.pid).split())]

    def new_database(self):
        """The URL of an empty one."""
        name = f"state_{next(self._numbers)}"
        run(postgres_program("createdb"), "-h", LOOPBACK, "-p", self.port, "-U", USER, name)
        return f"postgresql://{USER}@{LOOPBACK}:{self.port}/{name}"
