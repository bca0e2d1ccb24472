"""A test that needs a program which is not installed skips. In CI it fails."""

import os
import shutil
from contextlib import contextmanager

import pytest

from tests.servers.process import MissingProgramError, program


@contextmanager
def skipping_if_missing():
    try:
        yield
    except MissingProgramError as missing:
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(str(missing))


def require(name, package=None):
    """The program's path. `package` is Debian's name for it, if that differs."""
    with skipping_if_missing():
        return program(name, package or name)


def require_from_conda(name, package):
    """For programs that Debian lacks."""
    with skipping_if_missing():
        if path := shutil.which(name):
            return path
        raise MissingProgramError(f"{name} is not installed. conda-forge has it, as {package}")
