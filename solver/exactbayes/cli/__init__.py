"""The `exactbayes` command. A command's module is imported only when it runs.

`arguments` reads the command line, and `supervisor` runs the command in a child process. `solve`, `serve`,
`commands` and `examples` are the commands, `streams` their input and output, and `endings` what is said when they end
early.
"""

import atexit
import errno
import gc
import io
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from exactbayes.cli.arguments import parser
from exactbayes.cli.endings import Ending, stopped_by
from exactbayes.errors import ExactBayesError
from exactbayes.runtime import ALLOCATIONS_BETWEEN_COLLECTIONS

_PIPE_CLOSED = 141


def program() -> NoReturn:
    """`main` as a whole process. Starting and ending are most of the time of a small problem, so both are trimmed."""
    # pydantic would search every installed package for plugins, and OpenBLAS would start threads that small
    # matrices never repay, and whose address space can pass a `ulimit -v`. `--workers` is the way to use more cores.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    options = _options(None)
    status = 1
    # Entered first, this runs after every library's own clean-up, and spares Python taking each module apart.
    atexit.register(lambda: os._exit(status))
    can_supervise = hasattr(os, "fork") and hasattr(signal, "setitimer") and sys.stdout and sys.stderr
    # The workbench solves in processes of its own, and Pyodide has a `fork` that always fails.
    if can_supervise and options.command != "serve" and sys.platform != "emscripten":
        from exactbayes.cli.supervisor import supervised

        status = supervised(partial(_run, options), partial(_remove_unfinished, options))
    else:
        status = _run(options)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command in this process, and return its exit status."""
    return _run(_options(arguments))


def _options(arguments: Sequence[str] | None) -> Namespace:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    return parser().parse_args(arguments)


def _run(options: Namespace) -> int:
    try:
        command = getattr(import_module(f"{__name__}.{options.module}"), options.command)
        status: int = command(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return stopped_by(signal.SIGINT).report()
    except Exception as error:
        if _is_closed_pipe(error):
            return _PIPE_CLOSED
        if sys.flags.dev_mode and not isinstance(error, ExactBayesError):
            raise
        return Ending.of(error).report()
    return status


def _is_closed_pipe(error: Exception) -> bool:
    # Windows calls a write to a closed pipe an invalid argument.
    is_invalid_write = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (is_invalid_write and sys.platform == "win32")


def _remove_unfinished(options: Namespace, process: int) -> None:
    from exactbayes.files import remove_unfinished

    for name in filter(None, map(vars(options).get, ("output", "plot", "target"))):
        remove_unfinished(Path(name), process)
