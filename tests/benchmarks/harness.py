"""Timing a contender in a process of its own, under a time-out and a cap on memory.

A contender is a generator, named `module.function`. It loads what it needs and then yields tasks, and only the calls
of those tasks are timed. A task returns its answer, or a function that makes the answer once the clock has stopped.
"""

import math
import multiprocessing
import os
import re
import resource
import signal
from contextlib import suppress
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from time import monotonic, perf_counter
from typing import NamedTuple

MEMORY_CAP = 6 * 2**30
_LOADING_SECONDS = 90


class Run(NamedTuple):
    """`seconds` is the mean of a task, or a lower bound on it if `fault` is a time-out."""

    name: str
    seconds: float
    answers: list
    peak_bytes: int
    fault: str = ""

    @property
    def timed_out(self):
        return self.fault.startswith("unfinished")


def measure(name, contender, *arguments, tasks, warm_up=0, seconds=30):
    """Run `tasks` tasks, after `warm_up` more whose time does not count."""
    # pgmpy takes seconds to import, so its processes are forked from one that has done so.
    context = multiprocessing.get_context("forkserver" if contender.startswith("with_pgmpy.") else "spawn")
    multiprocessing.set_forkserver_preload([f"{__package__}.with_pgmpy"])
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(writer, contender, arguments))
    process.start()
    writer.close()
    done, fault = [], ""
    try:
        _received(reader, monotonic() + _LOADING_SECONDS, "not loaded in time")
        while len(done) < warm_up + tasks:
            if len(done) in (0, warm_up):
                deadline = monotonic() + seconds
            done.append(_received(reader, deadline, f"unfinished at {seconds} s"))
    except _StoppedError as error:
        fault = str(error)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
    counted = done[warm_up:]
    spent = sum(each[0] for each in counted) if not fault else seconds if fault.startswith("unfinished") else math.nan
    return Run(name, spent / tasks, [each[1] for each in counted], done[-1][2] if done else 0, fault)


class _StoppedError(Exception):
    pass


def _received(reader, deadline, late):
    if not reader.poll(max(deadline - monotonic(), 0)):
        raise _StoppedError(late)
    try:
        message = reader.recv()
    except EOFError:
        raise _StoppedError("crashed") from None
    if isinstance(message, str):
        raise _StoppedError(message)
    return message


def _serve(writer, contender, arguments):
    # In a group of its own, it can be ended together with any command that it starts.
    os.setpgid(0, 0)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    module, function = contender.split(".")
    try:
        for place, task in enumerate(getattr(import_module(f"{__package__}.{module}"), function)(*arguments)):
            if not place:
                writer.send(None)
            start = perf_counter()
            answer = task()
            seconds = perf_counter() - start
            writer.send((seconds, answer() if callable(answer) else answer, _peak_bytes()))
    except Exception as error:
        writer.send(f"{type(error).__name__}: {str(error).partition(chr(10))[0][:100]}")


def _peak_bytes():
    # Linux hands a parent's `ru_maxrss` on to its child, so a process reads its own peak elsewhere.
    own = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return 1024 * max(int(own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def agree(ours, theirs, tolerance):
    """Whether two answers are the same. Two fractions must be equal, and floats within a relative tolerance."""
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(agree(ours[key], theirs[key], tolerance) for key in ours)
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(agree(a, b, tolerance) for a, b in zip(ours, theirs, strict=True))
    if isinstance(ours, float | Fraction) and float in (type(ours), type(theirs)):
        return math.isclose(ours, theirs, rel_tol=tolerance)
    return ours == theirs
