"""`exactbayes check`."""

import sys
from argparse import Namespace

from exactbayes.cli.streams import read_problem
from exactbayes.errors import ExactBayesError, NoAnswerError


def run(options: Namespace) -> int:
    return max([_check(name) for name in options.files])


def _check(name: str) -> int:
    try:
        marks = read_problem(name).check()
    except ExactBayesError as error:
        print(f"{name}: not marked", flush=True)
        print(error, file=sys.stderr)
        return error.status
    right = sum(mark.is_right for mark in marks)
    print(f"{name}: {right} of {len(marks)} right" if marks else f"{name}: valid, with nothing to mark")
    for mark in marks:
        print(f"  {mark}")
    return 0 if right == len(marks) else NoAnswerError.status
