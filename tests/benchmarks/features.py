"""A generator of specs for each feature of the product, from a size and a source of random numbers."""

from math import exp

FEATURES = {}
"""By name: the usual size, and the generator."""


def feature(usual):
    def entered(generate):
        FEATURES[generate.__name__.replace("_", " ")] = usual, generate
        return generate

    return entered


def _spec(variables, *ask, **sections):
    return {"variables": variables, "ask": ask, **sections}


def _normals(n, random, mean=0, sd=1):
    return [round(random.gauss(mean, sd), 2) for _ in range(n)]


def _counts(n, random, mean):
    return [sum(random.random() < mean / 20 for _ in range(20)) for _ in range(n)]


def _chance(random):
    return random.randint(10, 90) / 100


@feature(1_000)
def hypotheses(n, random):
    variables = {"N": {"values": f"1..{n}", "weight": "1/N"}, "x": "DiscreteUniform(1, N)"}
    return _spec(variables, "sd(N)", "P(x > 50)", observe={"x": random.sample(range(1, 99), 3)})


@feature(1_000)
def prediction(n, random):
    variables = {"r": {"values": f"1..{n}"}, "y": f"Exponential(rate=5*r/{n})"}
    return _spec(variables, "P(y > 1)", "median(y)", observe={"y": [_chance(random) for _ in range(3)]})


@feature(1_000)
def conjugate_update(n, random):
    variables = {"v": "InverseGamma(2, 2)", "m": "Normal(0, variance=9*v)", "y": "Normal(m, variance=v)"}
    return _spec(variables, "posterior(m)", "hdi(v, 90%)", observe={"y": _normals(n, random)})


@feature(3)
def symbols(n, random):
    variables = {f"x[i in 1..{n}]": "Bernoulli(q if ill else 1/10)", "ill": "Bernoulli(p)"}
    unknown = {"p": "probability", "q": "probability"}
    return _spec(variables, "P(ill)", symbols=unknown, observe={"x": [random.random() < 0.5 for _ in range(n)]})


def chained_network(n, random):
    """The laws of true/false variables, each with two parents among the six before it."""
    variables = {"v0": "Bernoulli(0.3)"}
    for i in range(1, n):
        a, b = (random.randrange(max(i - 6, 0), i) for _ in range(2))
        variables[f"v{i}"] = f"Bernoulli({_chance(random)} if v{a} or v{b} else {_chance(random)})"
    return variables


@feature(50)
def network(n, random):
    ask = "P(v1)", "mode(v1, v2)", "sensitivity(P(v2))"
    return _spec(chained_network(n, random), *ask, observe={f"v{n - 1}": True})


@feature(50)
def diagnosis(n, random):
    seen = {f"v{i}": random.random() < 0.5 for i in random.sample(range(2, n), 8)}
    return _spec(chained_network(n, random), "mutual_information(v1)", "top(3)", "without_each(P(v1))", observe=seen)


@feature(50)
def graph_structure(n, random):
    ask = f"d_separated(v1, v{n - 1} | v9)", f"separator(v1, v{n - 1})", "markov_blanket(v9)", "parameters()"
    return _spec(chained_network(n, random), *ask)


@feature(100)
def noisy_or(n, random):
    causes = {f"c{i}": "Bernoulli(0.01)" for i in range(n)}
    gates = {f"f{j}": {"noisy_or": {"failure": {c: _chance(random) for c in causes}}} for j in range(4)}
    return _spec(causes | gates, "P(c0)", observe=dict.fromkeys(gates, True))


@feature(30)
def counterfactual(n, random):
    variables = {"x[0]": "Bernoulli(1/2)", f"u[t in 1..{n}]": f"Bernoulli({_chance(random)})"}
    variables[f"x[t in 1..{n}]"] = "x[t - 1] != u[t]"
    return _spec(variables, f"P(x[{n}] | do(x[1] = true))", f"P(had(x[{n}], x[0] = false) | x[{n}])")


@feature(10)
def identification(n, _):
    path = " -> ".join(["X", *(f"M{i}" for i in range(n)), "Y"])
    return {"graph": [path, "X <-> Y"], "ask": ["identifiable(Y | do(X))"]}


@feature(100)
def decision(n, random):
    variables = {"demand": f"Binomial({n}, {_chance(random)})", "order": f"Decision(0..{n})"}
    return _spec(variables, "best(order, utility=3*min(order, demand) - order)")


@feature(3)
def decisions_in_sequence(n, random):
    variables = {
        "stock[1]": "0",
        f"buy[t in 1..{n}]": "Decision([0, 1, 2], given=[stock[t]])",
        f"demand[t in 1..{n}]": f"Binomial(2, {_chance(random)})",
        f"stock[t in 2..{n + 1}]": "min(max(stock[t - 1] + buy[t - 1] - demand[t - 1], 0), 4)",
        "profit": f"sum(5*min(stock[t] + buy[t], demand[t]) - 2*buy[t] for t in 1..{n})",
    }
    return _spec(variables, "best(buy[1], utility=profit)")


@feature(5)
def cards(n, random):
    aces = random.randint(3, 6)
    hand = f"Draw({n}, ace={aces * n}, other={10 * n})"
    return _spec({"hand": hand}, f"P(sum(hand[i] = ace for i in 1..{n}) >= {n // 3})")


@feature(10)
def dice_pool(n, random):
    return _spec({f"d[i in 1..{n}]": {"values": f"1..{random.randint(8, 12)}"}}, "mean(sum(sorted(d)[1..3]))")


@feature(10)
def cycle(n, random):
    variables = {f"up[i in 0..{n - 1}]": f"Bernoulli({_chance(random)})", "on[0]": "true"}
    variables[f"on[i in 1..{n - 1}]"] = f"on[i - 1] and up[i - 1] or on[mod(i + 1, {n})] and up[i]"
    return _spec(variables, f"P(on[{n // 2}])")


@feature(20)
def endless_chain(n, random):
    variables = {"won[t in 1..inf]": f"Bernoulli({_chance(random)})", "x[0]": "2"}
    variables["x[t in 1..inf]"] = f"x[t-1] if x[t-1] in [0, {n}] else x[t-1] + (1 if won[t] else -1)"
    return _spec(variables, f"P(any(x[t] = {n} for t in 0..inf))")


@feature(4)
def population_counts(n, random):
    variables = {"x[0]": "Poisson(20)", f"x[t in 1..{n}]": "Binomial(x[t - 1], 0.6) + Poisson(8)"}
    variables[f"y[t in 1..{n}]"] = "Binomial(x[t], 0.2)"
    return _spec(variables, f"mean(x[{n}])", observe={"y": _counts(n, random, 4)})


@feature(50)
def sums_of_draws(n, random):
    laws = {"u": "Uniform(0, 1)", "k": "Poisson(1/2)", "e": "Exponential(rate=2)", "z": "Normal(1/2, sd=1)"}
    ask = [f"P(sum({name}) > {n // 2 + random.randint(1, 3)})" for name in laws]
    return _spec({f"{name}[i in 1..{n}]": law for name, law in laws.items()}, *ask)


@feature(50)
def maximum_of_draws(n, random):
    return _spec({f"z[i in 1..{n}]": f"Normal({_chance(random)}, sd=1)"}, "mean(max(z))")


@feature(5_000)
def ab_test(n, random):
    variables = {"p[i in 1..4]": "Beta(1, 1)", "k[i in 1..4]": f"Binomial({n}, p[i])"}
    seen = {"k": [n // 20 + random.randint(0, 30) for _ in range(4)]}
    return _spec(variables, "P(p[1] = max(p))", "interval(p[2]/p[1] - 1, 95%)", observe=seen)


@feature(100)
def two_samples(n, random):
    variables = {}
    for name in "ab":
        variables[f"v{name}"] = "InverseGamma(1, 1)"
        variables[f"m{name}"] = f"Normal(0, variance=100*v{name})"
        variables[name] = f"Normal(m{name}, variance=v{name})"
    seen = {"a": _normals(n, random), "b": _normals(n, random, 0.1)}
    return _spec(variables, "P(ma > mb)", "interval(ma - mb, 95%)", observe=seen)


@feature(50)
def dirichlet(n, random):
    variables = {"p": f"Dirichlet([1 for i in 1..{n}])", "x": "Categorical(p)"}
    return _spec(variables, "mean(p)", "interval(p[2], 95%)", observe={"x": random.choices(range(1, n + 1), k=5 * n)})


@feature(30)
def hierarchy_of_rates(n, random):
    variables = {"m": "Normal(0, sd=2)", "s": "HalfNormal(sd=1)", f"g[i in 1..{n}]": "Normal(m, sd=s)"}
    variables[f"k[i in 1..{n}]"] = "Binomial(20, logistic(g[i]))"
    seen = [_counts(1, random, random.uniform(3, 10))[0] for _ in range(n)]
    return _spec(variables, "interval(s, 95%)", "mean(g)", observe={"k": seen})


@feature(20)
def hierarchy(n, random):
    variables = {"m": "Normal(0, sd=5)", "s": "HalfNormal(sd=2)", f"g[i in 1..{n}]": "Normal(m, sd=s)"}
    variables[f"y[i in 1..{n}]"] = "Normal(g[i], sd=1)"
    return _spec(variables, "interval(m, 95%)", observe={"y": _normals(n, random, 1, 2)})


def _logistic(n, random, prior):
    variables = {"a": prior, "b": prior, f"y[i in 1..{n}]": "Bernoulli(logistic(a + b*x[i]))"}
    x = _normals(n, random)
    return _spec(variables, "mean(b)", constants={"x": x}, observe={"y": [random.gauss(at, 2) > 0 for at in x]})


@feature(500)
def logistic_regression(n, random):
    return _logistic(n, random, "Normal(0, sd=3)")


def _regression(n, random, law, draw):
    """Eight coefficients, of which the first two matter."""
    columns = {f"x{j}": _normals(n, random) for j in range(1, 9)}
    line = " + ".join(f"b[{j}]*x{j}[i]" for j in range(1, 9))
    variables = {"b[j in 1..8]": "Normal(0, sd=2)", f"y[i in 1..{n}]": law.format(line)}
    seen = [draw((one - other) / 4) for one, other in zip(columns["x1"], columns["x2"], strict=True)]
    return _spec(variables, "mean(b)", "interval(b[1], 95%)", constants=columns, observe={"y": seen})


@feature(500)
def linear_regression(n, random):
    return _regression(n, random, "Normal({}, sd=1)", lambda line: _normals(1, random, line)[0])


@feature(500)
def poisson_regression(n, random):
    return _regression(n, random, "Poisson(exp({}))", lambda line: _counts(1, random, exp(line))[0])


@feature(300)
def grid(n, random):
    return _logistic(n, random, {"values": "-2..2 by 0.1"})


@feature(200)
def comparison_of_predictions(n, random):
    variables = {"a": {"values": f"1..{n}"}, "b": {"values": f"1..{n}"}}
    variables |= {"x": f"Poisson(10*a/{n})", "y": f"Poisson(10*b/{n})"}
    return _spec(variables, "P(x > y)", observe={"x": _counts(3, random, 3), "y": _counts(3, random, 2)})


@feature(100)
def hidden_markov_model(n, random):
    variables = {"s[0]": "Bernoulli(1/2)", f"s[t in 1..{n}]": "Bernoulli(0.9 if s[t - 1] else 0.2)"}
    variables[f"y[t in 1..{n}]"] = "Normal(2 if s[t] else 0, sd=1)"
    return _spec(variables, "mean(s)", observe={"y": _normals(n, random, 1)})


@feature(100)
def kalman_smoother(n, random):
    variables = {"x[0]": "Normal(0, sd=2)", f"x[t in 1..{n}]": "Normal(x[t - 1], sd=0.5)"}
    variables[f"y[t in 1..{n}]"] = "Normal(x[t], sd=1)"
    return _spec(variables, "mean(x)", observe={"y": _normals(n, random)})


@feature(1_000)
def switchpoint(n, random):
    variables = {"s": {"values": f"1..{n}"}, "u": "Gamma(2, rate=1)", "v": "Gamma(2, rate=1)"}
    variables[f"y[t in 1..{n}]"] = "Poisson(u if t <= s else v)"
    return _spec(variables, "mean(s)", observe={"y": _counts(n // 2, random, 3) + _counts(n // 2, random, 2)})


@feature(1_000)
def zero_inflation(n, random):
    variables = {"p": "Beta(1, 1)", "r": "Gamma(2, rate=1)", "y": "0 if Bernoulli(p) else Poisson(r)"}
    return _spec(variables, "mean(p)", observe={"y": _counts(n, random, 2.5) + [0] * (n // 20)})


@feature(1_000)
def mixture(n, random):
    variables = {"w": "Beta(1, 1)", "y": "Normal(0, sd=1) if Bernoulli(w) else Normal(3, sd=1)"}
    return _spec(variables, "mean(w)", observe={"y": _normals(n // 2, random) + _normals(n // 2, random, 3)})


@feature(1_000)
def laplace_likelihood(n, random):
    return _spec({"m": "Normal(0, sd=5)", "y": "Laplace(m, 1)"}, "mean(m)", observe={"y": _normals(n, random)})


@feature(100)
def quadrature(n, random):
    variables = {"a": "Uniform(-5, 5)", "b": "Uniform(0, 5)", "y": "Cauchy(a, b)"}
    return _spec(variables, "mean(a)", "mode(a, b)", observe={"y": _normals(n, random)})


@feature(500)
def unknown_shape(n, random):
    variables = {"k": "Gamma(2, rate=1)", "s": "Gamma(2, rate=1/10)", "y": "Weibull(shape=k, scale=s)"}
    seen = [round(random.weibullvariate(10, 1.5) + 0.01, 2) for _ in range(n)]
    return _spec(variables, "mean(k)", "interval(s, 95%)", observe={"y": seen})


@feature(5)
def threshold(n, random):
    variables = {"ill": "Bernoulli(p)", f"x[i in 1..{n}]": f"Bernoulli({_chance(random)} if ill else 1/20)"}
    seen = {"x": [random.random() < 0.3 for _ in range(n)]}
    ask = "threshold(p, P(ill) = 1/2)", "derivative(P(ill), p)"
    return _spec(variables, *ask, symbols={"p": "probability"}, observe=seen)


@feature(20)
def sweep(n, random):
    variables = {"ill": "Bernoulli(p)", "positive": f"Bernoulli(0.95 if ill else {_chance(random)})"}
    return _spec(variables, "P(ill | positive)", sweep={"p": [f"{i}/{n}" for i in range(1, n)]})
