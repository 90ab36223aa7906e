"""Short ways to state a problem and to run the command."""

import contextlib
import io
import sys
from textwrap import dedent
from typing import NamedTuple
from unittest import mock

import exactbayes as eb
from exactbayes.cli import main


def problem(text):
    return eb.loads(dedent(text).lstrip("\n"))


def value(text, query, **options):
    return problem(text).ask(query, **options).value


class Run(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments, stdin=""):
    """The command, in this process."""
    out, err = io.StringIO(), io.StringIO()
    piped = mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
    with piped, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Run(status, out.getvalue(), err.getvalue())
