"""A server as a child process on loopback. This package needs only the standard library."""

import os
import shutil
import signal
import socket
import subprocess
import time

START_SECONDS = 180
FULL_DISK_BYTES = 2**14  # room for a few lines of a log, but not for a page of data
LOOPBACK = "127.0.0.1"


class MissingProgramError(Exception):
    pass


def program(name, package, also_in=()):
    """The program's path. `package` is Debian's name for what to install."""
    path = shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), *map(str, also_in)]))
    if path is None:
        raise MissingProgramError(f"{name} is not installed. On Debian: apt-get install {package}")
    return path


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def limit_files(process_id, size, **options):
    """Make a process's disk look full: it cannot write beyond this place in any file. None lifts the limit."""
    run(program("prlimit", "util-linux"), "--pid", process_id, f"--fsize={size or 'unlimited'}:", **options)


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{words[0]} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


class Server:
    """It can be stopped and started again, with the same data and ports."""

    def __init__(self, words, log_file, ready_line, crash_signal=signal.SIGKILL, **options):
        self.log_file, self._ready_line, self._crash_signal = log_file, ready_line, crash_signal
        self._words, self._options = list(map(str, words)), options
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        if self._process and self._process.poll() is None:
            return
        with self.log_file.open("wb") as log:
            self._process = subprocess.Popen(self._words, stdout=log, stderr=log, **self._options)
        deadline = time.monotonic() + START_SECONDS
        try:
            while self._ready_line not in (said := self.log_file.read_text(errors="replace")):
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{self._words[0]} did not start:\n{said[-4000:]}")
                time.sleep(0.1)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        """At once, as in a crash."""
        self._process.send_signal(self._crash_signal)
        self._process.wait()

    def wait(self):
        return self._process.wait()
