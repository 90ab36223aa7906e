"""exactbayes as a contender, through its public interface. Each task ends with the values in hand."""

from collections import deque
from functools import partial

from exactbayes import load, loads
from tests.benchmarks.inputs import bic


def posteriors(path, queries, options):
    problem = load(path)

    def answer(target, evidence):
        return list(problem.ask(f"posterior(`{target}`)", evidence, **options).value.values())

    return (partial(answer, *query) for query in queries)


def all_posteriors(path, queries):
    problem = load(path)

    def answer(evidence):
        return {each.result.columns[0]: list(each.value.values()) for each in problem.solve(evidence, numeric=True)}

    return (partial(answer, evidence) for _, evidence in queries)


def structure(path):
    def learn():
        arrows = load({"learn": {"from": str(path), "structure": "bic"}}).ask("arrows()").value
        return partial(bic, path, [each.split(" -> ") for each in arrows])

    yield learn


def em(network, path):
    graph = [f"{parent} -> {name}" for name, (_, parents, _) in network.items() for parent in parents]

    def learn():
        problem = load({"graph": graph, "learn": {"from": str(path)}})
        return lambda: {name: float(max(problem.ask(f"posterior({name})").value.values())) for name in network}

    yield learn


def count_moments(models):
    def answer(spec, count):
        problem = load(spec)
        return [float(problem.ask(query).value) for query in (f"mean({count})", f"sd({count})", "evidence()")]

    return (partial(answer, *model) for model in models)


def reachability(grids):
    def answer(links):
        count, last = len(links), max(other for _, other, _ in links)
        constants = {"ends": [[one, other] for one, other, _ in links], "chance": [chance for *_, chance in links]}
        variables = {
            f"up[e in 1..{count}]": "Bernoulli(chance[e])",
            "at[1]": "true",
            f"at[v in 2..{last}]": f"any(up[e] and at[sum(ends[e]) - v] for e in 1..{count} if v in ends[e])",
        }
        return [load({"constants": constants, "variables": variables}).ask(f"P(at[{last}])").value]

    return (partial(answer, links) for links in grids)


def hypotheses(count, seen, options):
    # Loading counts here, because it works out the prior.
    spec = {"unknown": "N", "hypotheses": f"1..{count}", "prior": {"weight": "1/N"}}
    for each in seen:
        yield (
            lambda each=each: load(spec | {"likelihood": "DiscreteUniform(1, N)"}).ask("mean(N)", each, **options).value
        )


def best_dice(pools):
    # Loading counts here, because it finds the values of the sum.
    def answer(kept, count, sides):
        problem = load({"variables": {f"d[i in 1..{count}]": {"values": f"1..{sides}"}}})
        return list(problem.ask(f"posterior(sum(sorted(d)[{count - kept + 1}..{count}]))", exact=True).value.values())

    return (partial(answer, *pool) for pool in pools)


def diagnosis(problems):
    for priors, findings, cause in problems:
        variables = {f"c{place}": f"Bernoulli({prior})" for place, prior in enumerate(priors)} | {
            f"f{place}": {"noisy_or": {"leak": leak, "failure": {f"c{c}": each for c, each in failures.items()}}}
            for place, (leak, failures, _) in enumerate(findings)
        }
        ask = partial(load({"variables": variables}).ask, f"P(c{cause})", exact=True)
        seen = {f"f{place}": finding[2] for place, finding in enumerate(findings)}
        yield lambda ask=ask, seen=seen: ask(seen).value


def normal_mean(scales):
    from tests.benchmarks.with_sympy import at_a_point

    for scale in scales:
        spec = f"""
            symbols: {{m: real, s: positive, v: positive, y: real}}
            variables:
              mu: Normal(m, variance=s)
              x: Normal(mu, variance={scale} * v)
            observe: {{x: y}}
        """
        yield lambda spec=spec: partial(at_a_point, loads(spec).ask("mean(mu)").value)


def classify(spec, test, times):
    return [lambda: [predicted for _, predicted, _ in load(spec).classify(test)]] * times


def loading(path, times):
    def read():
        problem = load(path)
        return lambda: {name: len(states) for name, states in problem.variables.items()}

    return [read] * times


def growing(kind, sizes, random):
    """A task of each size, from the spec to the answer."""
    for size in sizes:
        flips = [random.random() < 0.5 for _ in range(size)]
        yield partial(_GROWING[kind], size, flips)


def _chain(size, flips):
    variables = {
        "rain[0]": "Bernoulli(1/2)",
        f"rain[t in 1..{size}]": "Bernoulli(0.7 if rain[t - 1] else 0.3)",
        f"umbrella[t in 1..{size}]": "Bernoulli(0.9 if rain[t] else 0.2)",
    }
    return load({"variables": variables}).ask(f"P(rain[{size}])", {"umbrella": flips}, numeric=True).value


def _observations(_, flips):
    return load({"variables": {"p": "Beta(2, 3)", "x": "Bernoulli(p)"}}).ask("mean(p)", {"x": flips}).value


def _rows(_, flips):
    problem = load({"variables": {"a": "Bernoulli(0.2)", "b": "Bernoulli(0.9 if a else 0.3)"}})
    return len(deque(problem.solve_cases([{"b": flip} for flip in flips], "P(a)", numeric=True), maxlen=1))


def _gate(size, flips):
    failures = {f"c{place}": 0.9 if flip else 0.8 for place, flip in enumerate(flips)}
    variables = dict.fromkeys(failures, "Bernoulli(0.001)") | {"f": {"noisy_or": {"failure": failures}}}
    return load({"variables": variables}).ask("P(c0)", {"f": True}).value


_GROWING = {"chain length": _chain, "observations": _observations, "rows": _rows, "gate causes": _gate}
