"""A generator for each use of the product other than solving one spec: its files, its command and its program."""

import json
from collections import deque
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from exactbayes import load
from tests.benchmarks.features import FEATURES, chained_network

JOBS = {}
"""By name: the usual size, and the generator."""


class Job(NamedTuple):
    """Some work in a folder: the arguments of the command, and a function that does the same from Python."""

    arguments: list
    program: object


def timed(usual):
    def entered(generate):
        JOBS[generate.__name__.replace("_", " ")] = usual, generate
        return generate

    return entered


def written(spec, folder):
    path = folder / "spec.yaml"
    path.write_text(json.dumps(spec))
    return path


def solving(spec, folder):
    path = written(spec, folder)
    return Job(["solve", path], lambda: load(path).solve())


def _survey(rows, missing, random, folder):
    """Twelve yes/no columns, each of which mostly repeats one of those before it."""
    parents = [random.randrange(column) for column in range(1, 12)]
    lines = [",".join(f"v{column}" for column in range(12))]
    for _ in range(rows):
        cells = [random.random() < 0.5]
        for parent in parents:
            cells.append(cells[parent] == (random.random() < 0.8))
        lines.append(",".join("" if random.random() < missing else str(cell).lower() for cell in cells))
    path = folder / "survey.csv"
    path.write_text("\n".join(lines))
    return path


def _classifier(rows, random, folder):
    data = _survey(rows, 0, random, folder)
    return written({"learn": {"from": data.name, "naive_bayes": "v0"}}, folder), data


def _with_steps(spec, folder, form):
    path = written(spec, folder)
    return Job(["solve", path, "--steps", "--format", form], lambda: load(path).solve().render(form, steps=True))


@timed(10)
def steps_of_a_network(n, random, folder):
    spec = {"variables": chained_network(n, random), "ask": [f"P(v1 | v{n - 1})"]}
    return _with_steps(spec, folder, "html")


@timed(100)
def steps_of_an_update(n, random, folder):
    return _with_steps(FEATURES["conjugate update"][1](n, random), folder, "latex")


@timed(100)
def plot(n, random, folder):
    path, picture = written(FEATURES["kalman smoother"][1](n, random), folder), folder / "plot.svg"
    return Job(["solve", path, "--plot", picture], lambda: load(path).solve().plot().savefig(picture))


@timed(20)
def marking(n, random, folder):
    asked = [{"query": f"P(d <= {k})", "expect": f"{k}/1000"} for k in random.sample(range(1, 1000), n)]
    path = written({"variables": {"d": "DiscreteUniform(1, 1000)"}, "ask": asked}, folder)
    return Job(["check", path], lambda: load(path).check())


@timed(1_000)
def cases(n, random, folder):
    path = written({"variables": chained_network(30, random), "ask": ["P(v20)"]}, folder)
    data = _survey(n, 0.2, random, folder)
    return Job(["solve", path, "--cases", data], lambda: deque(load(path).solve_cases(data), 0))


@timed(1_000)
def learned_structure(n, random, folder):
    data = _survey(n, 0, random, folder)
    return solving({"learn": {"from": data.name, "structure": "bic"}, "ask": ["arrows()"]}, folder)


@timed(1_000)
def missing_cells(n, random, folder):
    data = _survey(n, 0.1, random, folder)
    return solving({"learn": {"from": data.name, "structure": "bic"}, "ask": ["P(v0 | v11)"]}, folder)


@timed(1_000)
def classification(n, random, folder):
    path, data = _classifier(n, random, folder)
    return Job(["classify", path, data], lambda: deque(load(path).classify(data), 0))


@timed(1_000)
def cross_validation(n, random, folder):
    path, _ = _classifier(n, random, folder)
    return Job(["classify", path, "--folds", 10], lambda: load(path).cross_validate(10).accuracy)


@timed(100)
def conversion(n, random, folder):
    path = written({"variables": chained_network(n, random)}, folder)
    return Job(["convert", path, folder / "network.bif"], lambda: load(path).to_pyagrum())


def named(name, size, random, folder):
    """The job of a feature of either kind, with its files written."""
    return JOBS[name][1](size, random, folder) if name in JOBS else solving(FEATURES[name][1](size, random), folder)


def through_python(name, size, random, folder):
    """The contender. A run at the usual size, on other inputs, comes first and does the imports."""
    job = named(name, size, random, folder)
    usual, _ = (JOBS | FEATURES)[name]
    with TemporaryDirectory() as other:
        yield partial(_run, named(name, usual, random, Path(other)))
    yield partial(_run, job)


def _run(job):
    job.program()
