"""The rows of the benchmark. Each gives a line for its goal, or lines for the parts that make it up."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.benchmarks import commands, count_models, inputs, jobs
from tests.benchmarks.features import FEATURES
from tests.benchmarks.harness import Run, measure

_WARM_UP = 2
_FEATURE_SECONDS = 15
_PEER_SECONDS, _OUR_SECONDS = 12, 60
_QUICK_NETWORKS = ("asia", "alarm", "hepar2", "mildew")


class Line(NamedTuple):
    """Our run against the fastest of the peers'. Every peer's answers are compared with ours.

    Where the answer `is_score`, ours must be at least as high.
    """

    title: str
    ours: Run
    peers: tuple[Run, ...] = ()
    goal: float | str = ""
    tolerance: float = 1e-6
    is_score: bool = False


class Mean(NamedTuple):
    """A goal for the geometric mean of some lines."""

    title: str
    lines: list[Line]
    goal: float


class Growth(NamedTuple):
    """The same work at two sizes, one ten times the other."""

    title: str
    small: Run
    large: Run


class Feature(NamedTuple):
    """One feature at a usual size and at ten times that: by the command line, and then by Python."""

    title: str
    runs: list[Run]
    cookie: Run


@dataclass(frozen=True)
class Bench:
    seed: int
    quick: bool
    folder: Path
    corpus: Path | None

    def random(self, purpose):
        return Random(f"{self.seed} {purpose}")

    def networks(self, names):
        return [name for name in names if not self.quick or name in _QUICK_NETWORKS]

    def size(self, full, quick):
        return quick if self.quick else full


_ours = partial(measure, "exactbayes", seconds=_OUR_SECONDS)


@cache
def _queries(bench, name):
    """The queries on a network. The first two only warm up, since a network is compiled when it is asked again."""
    count = bench.size(4, 2) if name in inputs.HEAVY else bench.size(20, 5)
    return inputs.queries(inputs.tables(name), count + _WARM_UP, bench.random(name))


@cache
def _our_posteriors(bench, name, arithmetic):
    queries = _queries(bench, name)
    arguments = inputs.network_path(name), queries, {arithmetic: True}
    return _ours("ours.posteriors", *arguments, tasks=len(queries) - _WARM_UP, warm_up=_WARM_UP)


@cache
def _peer(bench, name, peer, contender, *arguments):
    queries, network = _queries(bench, name), inputs.tables(name)
    options = {"tasks": len(queries) - _WARM_UP, "warm_up": _WARM_UP, "seconds": bench.size(_PEER_SECONDS, 4)}
    return measure(peer, contender, network, queries, *arguments, **options)


def _pgmpy(bench, name):
    return _peer(bench, name, "pgmpy", "with_pgmpy.posteriors")


def _against_floats(bench, name):
    methods = ("LazyPropagation", "VariableElimination")
    agrum = [_peer(bench, name, f"pyAgrum {method}", "with_pyagrum.posteriors", method) for method in methods]
    return Line(name, _our_posteriors(bench, name, "numeric"), (_pgmpy(bench, name), *agrum))


def exact(bench):
    names = bench.networks(inputs.LIGHT)
    lines = [Line(name, _our_posteriors(bench, name, "exact"), (_pgmpy(bench, name),)) for name in names]
    yield Mean("One exact posterior, light networks", lines, 3)


def numeric(bench):
    lines = [_against_floats(bench, name) for name in bench.networks(inputs.LIGHT)]
    yield Mean("One numeric posterior, light networks", lines, 3)


def heavy(bench):
    lines = [_against_floats(bench, name) for name in bench.networks(inputs.HEAVY)]
    yield Mean("One numeric posterior, heavy networks", lines, 2)
    for name, _, peers, *_ in lines:
        yield Line(f"One exact posterior on {name}", _our_posteriors(bench, name, "exact"), peers, "within 4 GB")


def marginals(bench):
    lines = []
    for name in bench.networks([name for name in inputs.LIGHT if name != "water"]):
        queries = _queries(bench, name)
        ours = _ours(
            "ours.all_posteriors", inputs.network_path(name), queries, tasks=len(queries) - _WARM_UP, warm_up=_WARM_UP
        )
        lines.append(Line(name, ours, (_peer(bench, name, "pyAgrum Shafer-Shenoy", "with_pyagrum.all_posteriors"),)))
    yield Mean("Every posterior under one evidence set, numeric", lines, 5)


def lea(bench):
    names = bench.networks(["asia", "sachs", "child", "alarm"])
    peers = {name: (_peer(bench, name, "Lea", "with_lea.posteriors"),) for name in names}
    lines = [Line(name, _our_posteriors(bench, name, "exact"), peers[name]) for name in names]
    yield Mean("One exact posterior, against fractions", lines, 10)


def _process(name, arguments, reading, times):
    return measure(name, "commands.module", arguments, reading, times, tasks=times, seconds=2 * _OUR_SECONDS)


def cases(bench):
    network, random, count = inputs.tables("hepar2"), bench.random("cases"), bench.size(10_000, 1_000)
    path = inputs.unzipped("hepar2", bench.folder)
    rows = inputs.write_cases(network, count, random, bench.folder / "cases.csv")
    target = random.choice(inputs.leaves_and_inner(network)[1])
    reading = partial(commands.last_columns, len(network[target][0]))
    command = ["exactbayes", "solve", path, "--cases", rows, "--numeric", "--ask", f"posterior({target})"]
    ours = _process("exactbayes", command, reading, bench.size(3, 1))
    peer = _process("a pyAgrum loop", [f"{__package__}.with_pyagrum", path, rows, target], reading, 1)
    # pyAgrum reads BIF at single precision.
    yield Line(f"{count:,} rows through `--cases --numeric` on hepar2, whole process", ours, (peer,), 10, 1e-4)


def hypotheses(bench):
    random, tasks = bench.random("hypotheses"), bench.size(3, 1)
    seen = [[random.randint(1, 100) for _ in range(3)] for _ in range(tasks + 1)]
    ours = _ours("ours.hypotheses", 10**4, seen, {"exact": True}, tasks=tasks, warm_up=1)
    peer = measure("a Fraction loop", "with_fractions.hypotheses", 10**4, seen, tasks=tasks, warm_up=1)
    yield Line("Exact posterior mean of 10^4 hypotheses", ours, (peer,), 10)
    for power, arithmetic in bench.size([(5, "exact"), (6, "numeric")], [(5, "numeric")]):
        ours = _ours("ours.hypotheses", 10**power, seen, {arithmetic: True}, tasks=1)
        yield Line(f"The same of 10^{power}, {arithmetic}", ours, goal="in seconds")


def dice(bench):
    random = bench.random("dice")
    for kept, count, sides in bench.size([(20, 60, 12), (10, 100, 20), (15, 40, 50)], [(10, 100, 20)]):
        pools = [(3, 8, 4), (kept, count + random.randint(0, 2), sides)]
        ours = _ours("ours.best_dice", pools, tasks=1, warm_up=1)
        peer = measure("icepool", "with_icepool.best_dice", pools, tasks=1, warm_up=1)
        yield Line(f"The distribution of the best {kept} of about {count}d{sides}", ours, (peer,), 2)


def gates(bench):
    random, (few, many) = bench.random("gates"), bench.size((10, 18), (6, 10))
    problems = [inputs.diagnosis(600, 40, few, 200, random) for _ in range(bench.size(2, 1))]
    peer = measure("Quickscore in Fractions", "with_fractions.diagnosis", problems, tasks=len(problems), seconds=60)
    ours = _ours("ours.diagnosis", problems, tasks=len(problems))
    yield Line(f"Noisy-OR diagnosis, {few} positive findings, exact", ours, (peer,), 20)
    ours = _ours("ours.diagnosis", [inputs.diagnosis(600, 40, many, 200, random)], tasks=1)
    yield Line(f"The same with {many} positive findings", ours, goal="answered")


def reachability(bench):
    random, tasks = bench.random("reachability"), bench.size(5, 2)
    links = [(node, node + 1) for node in range(1, 17) if node % 4] + [(node, node + 4) for node in range(1, 13)]
    grids = [[(*link, f"0.{random.randint(10, 99)}") for link in links] for _ in range(tasks + 1)]
    ours = _ours("ours.reachability", grids, tasks=tasks, warm_up=1)
    peer = measure("ProbLog", "with_problog.reachability", grids, tasks=tasks, warm_up=1)
    yield Line("Reachability on a 4 x 4 grid, exact", ours, (peer,), 2)


def counts(bench):
    random, tasks = bench.random("counts"), bench.size(3, 1)
    for model in count_models.MODELS:
        ours = _ours("ours.count_moments", [model(random) for _ in range(tasks + 1)], tasks=tasks, warm_up=1)
        yield Line(
            f"Unbounded counts, {model.__name__.replace('_', ' ')}: mean, sd and evidence", ours, goal="answered"
        )


def symbols(bench):
    tasks = bench.size(2, 1)
    scales = bench.random("symbols").sample(range(2, 10), tasks + 1)
    ours = _ours("ours.normal_mean", scales, tasks=tasks, warm_up=1)
    peer = measure("SymPy", "with_sympy.normal_mean", scales, tasks=tasks, warm_up=1)
    yield Line("The normal-normal posterior mean in symbols", ours, (peer,), 20)


def sms(bench):
    spec, train, test = inputs.write_messages(bench.corpus, bench.random("sms"), bench.folder)
    title, times = f"Train on 4,000 {'SMS' if bench.corpus else 'synthetic messages'}, classify 1,574", bench.size(3, 1)
    ours = _process("exactbayes", ["exactbayes", "classify", spec, test], commands.predictions, times)
    peer = _process("scikit-learn", [f"{__package__}.with_sklearn", train, test], commands.predictions, times)
    yield Line(f"{title}, whole process", ours, (peer,), 3.5)
    ours = _ours("ours.classify", spec, test, times + 1, tasks=times, warm_up=1)
    peer = measure("scikit-learn", "with_sklearn.classify", train, test, times + 1, tasks=times, warm_up=1)
    yield Line(f"{title}, without imports", ours, (peer,), 2)


def structure(bench):
    count = bench.size(10_000, 1_000)
    for name in bench.size(["alarm", "hepar2"], ["alarm"]):
        path = inputs.write_rows(inputs.tables(name), count, 0, bench.random(name), bench.folder / "rows.csv")
        title, ours = f"Structure by BIC from {count:,} rows of {name}", _ours("ours.structure", path, tasks=1)
        for peer, goal in {"pgmpy": 4, "pyAgrum": "as high a score"}.items():
            run = measure(f"{peer}'s hill climbing", f"with_{peer.lower()}.structure", path, tasks=1, seconds=120)
            yield Line(title, ours, (run,), goal, is_score=True)


def em(bench):
    network, count = inputs.tables("alarm"), bench.size(5_000, 500)
    path = inputs.write_rows(network, count, 0.1, bench.random("em"), bench.folder / "gaps.csv")
    ours = _ours("ours.em", network, path, tasks=1)
    peer = measure("pyAgrum", "with_pyagrum.em", network, path, tasks=1, seconds=120)
    # pyAgrum stops after a few digits.
    yield Line(f"EM on {count:,} rows of alarm with a tenth of the cells missing", ours, (peer,), 10, 1e-2)


def cookies(bench):
    counts, spec, times = bench.random("cookies").sample(range(5, 50), 4), bench.folder / "c.yaml", bench.size(3, 1)
    spec.write_text(inputs.COOKIES.format(*counts))
    ours = _process("exactbayes", ["exactbayes", "solve", spec], commands.last_number, times)
    peer = _process("a pgmpy script", [f"{__package__}.with_pgmpy", *counts], commands.last_number, times)
    yield Line("The cookie problem, whole process", ours, (peer,), 7, 1e-5)


def arms(bench):
    hits, spec, times = bench.random("arms").sample(range(1480, 1630), 4), bench.folder / "arms.yaml", bench.size(5, 1)
    spec.write_text(inputs.ARMS.format(visits=50_000, hits=hits))
    ours = _process("exactbayes", ["exactbayes", "solve", spec], commands.decimals, times)
    peer = _process("a SciPy script", [f"{__package__}.with_scipy", 50_000, *hits], commands.decimals, times)
    yield Line("Best of 4 arms and its expected loss, 50,000 visits each, whole process", ours, (peer,), 1, 1e-5)


def load(bench):
    path, times = inputs.unzipped("pathfinder", bench.folder), bench.size(3, 1)
    ours = _ours("ours.loading", path, times + 1, tasks=times, warm_up=1)
    peers = [measure("pyAgrum", "with_pyagrum.loading", path, times + 1, tasks=times, warm_up=1)]
    peers += [] if bench.quick else [measure("pgmpy", "with_pgmpy.loading", path, 1, tasks=1)]
    yield Line("Load pathfinder.bif", ours, tuple(peers), 1)


def growth(bench):
    for kind, full in {"chain length": 1_000, "observations": 10_000, "rows": 5_000, "gate causes": 500}.items():
        size = bench.size(full, full // 5)
        runs = [_ours("ours.growing", kind, [10, n], bench.random(kind), tasks=1, warm_up=1) for n in (size, 10 * size)]
        yield Growth(f"{kind}: {size:,} to {10 * size:,}", *runs)


def features(bench):
    """A run through Python starts from the same files, with the imports done."""

    def as_process(name, arguments, times=1):
        command = ["exactbayes", *arguments]
        return measure(name, "commands.module", command, len, times, tasks=times, seconds=_FEATURE_SECONDS)

    spec = bench.folder / "cookies.yaml"
    spec.write_text(inputs.COOKIES.format(30, 10, 20, 20))
    cookie = as_process("cookies", ["solve", spec], 5)
    for name, (usual, _) in islice((FEATURES | jobs.JOBS).items(), bench.size(None, 3)):
        commanded, programmed = [], []
        for size in (usual, 10 * usual):
            commanded.append(as_process(name, jobs.named(name, size, bench.random(name), bench.folder).arguments))
            arguments = name, size, bench.random(name), bench.folder
            programmed.append(
                measure(name, "jobs.through_python", *arguments, tasks=1, warm_up=1, seconds=_FEATURE_SECONDS)
            )
        yield Feature(f"{name}: {usual:,}", commanded + programmed, cookie)


_ALL = (
    exact,
    numeric,
    heavy,
    marginals,
    lea,
    cases,
    hypotheses,
    dice,
    gates,
    reachability,
    counts,
    symbols,
    sms,
    structure,
    em,
    cookies,
    arms,
    load,
    growth,
    features,
)
ROWS = {row.__name__: row for row in _ALL}
