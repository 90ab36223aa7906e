"""The `exactbayes` command. A command's module is imported only when it runs."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from exactbayes.cli.arguments import parser
from exactbayes.errors import ExactBayesError, LimitError

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # pydantic would search every installed package for plugins, which takes longer than a small problem.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        options = parser().parse_args(arguments)
        status: int = import_module(f"{__name__}.{options.command}").run(options)
        sys.stdout.flush()
    except ExactBayesError as error:
        return _report(error)
    except MemoryError:
        return _report(LimitError("the machine ran out of memory", cure="try `--numeric`, or a lower `--max-memory`"))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes the output again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return status


def _report(error: ExactBayesError) -> int:
    print(error, file=sys.stderr)
    return error.status
