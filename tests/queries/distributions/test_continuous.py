import numpy as np
import pytest
import sympy
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from exactbayes.algebra.approximate import is_estimated
from exactbayes.algebra.atoms import POSITIVE, Symbol
from exactbayes.algebra.elementary import PI, exp, gamma, log, logistic, sqrt
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import absolute, delta, maximum
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import substitute
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ImpossibleError, NoAnswerError
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic import eliminate
from exactbayes.model.families import FAMILIES
from exactbayes.queries.distributions import KernelDistribution
from exactbayes.runtime import Settings
from tests.numerics.helpers import HALF, TENTHS, assert_encloses, kernels, n, positive, s, t, to_float, x, y

FEW = settings(max_examples=5)
LEVELS = st.sampled_from([fmpq(1, 10**9), fmpq(1, 40), fmpq(1, 3), HALF, fmpq(39, 40), 1 - fmpq(1, 10**6)])


def of(own, *factors):
    tables = [Factor.of((), kernel) for kernel in kernels(factors)]
    return KernelDistribution(eliminate(tables, [own.atom]), own.atom, Settings())


def member(name, own, **parameters):
    return of(own, FAMILIES[name].kernel(own, parameters))


def between(low, high):
    return positive(x - low) * positive(high - x)


def shortest_by_search(cdf, low, high, mass):
    def quantile(level):
        return optimize.brentq(lambda at: cdf(at) - level, low, high, xtol=1e-14)

    levels = np.linspace(1e-9, 1 - mass - 1e-9, 101)
    best = np.argmin([quantile(p + mass) - quantile(p) for p in levels])
    bounds = levels[max(best - 1, 0)], levels[min(best + 1, 100)]
    p = optimize.minimize_scalar(lambda p: quantile(p + mass) - quantile(p), bounds=bounds, options={"xatol": 1e-12}).x
    return quantile(p), quantile(p + mass)


@FEW
@given(TENTHS, TENTHS, LEVELS)
def test_quantiles_agree_with_scipy(a, b, q):
    pairs = [
        (member("Beta", t, a=a, b=b), stats.beta(float(a), float(b))),
        (member("Gamma", s, shape=a, rate=b), stats.gamma(float(a), scale=float(1 / b))),
        (member("StudentT", x, df=1 + a, loc=b, scale=2), stats.t(float(1 + a), float(b), 2)),
        (member("Poisson", n, rate=40 * a), stats.poisson(float(40 * a))),
        (member("NegativeBinomial", n, r=a, p=1 / (2 + b)), stats.nbinom(float(a), float(1 / (2 + b)))),
    ]
    for own, theirs in pairs:
        place = own.quantile(q)
        assert to_float(place) == pytest.approx(theirs.ppf(float(q)), rel=1e-7)
        assert not is_estimated(place)


def test_quantiles_are_exact_where_they_can_be():
    assert member("Beta", t, a=fmpq(7, 2), b=fmpq(7, 2)).quantile(HALF) == HALF
    assert member("Beta", t, a=2, b=2).quantile(fmpq(5, 32)) == fmpq(1, 4)
    assert member("StudentT", x, df=5, loc=fmpq(1, 3), scale=2).quantile(HALF) == fmpq(1, 3)
    assert simplify(member("Beta", t, a=2, b=1).quantile(HALF) ** 2) == HALF
    assert simplify((of(x, maximum(0, 1 - absolute(x))).quantile(fmpq(1, 4)) + 1) ** 2) == HALF
    assert member("Geometric", n, p=HALF, start=0).quantile(fmpq(3, 4)) == 1


def test_the_quantile_at_a_gap_is_its_lower_end():
    split = of(x, between(0, 1) + between(5, 6))
    assert [split.quantile(q) for q in (0, HALF, fmpq(3, 4), 1)] == [0, 1, fmpq(11, 2), 6]


def test_the_median_between_far_peaks_is_not_a_place_of_cutting():
    assert_encloses(of(x, Kernel.of(exp(-((x + 4) ** 2))) + exp(-((x - 8) ** 2))).quantile(HALF), 2)


def test_point_masses_beside_a_density():
    mixed = of(x, between(0, 10) * fmpq(1, 20) + Kernel.of(delta(x, 4)) * HALF)
    assert [mixed.quantile(fmpq(k, 10)) for k in (1, 2, 5, 7, 9)] == [2, 4, 4, 4, 8]
    assert mixed.hdi(HALF) == (4, 4)
    assert mixed.hdi(fmpq(3, 5)) == (2, 4)
    assert mixed.tabular is None
    table = of(x, Kernel.of(delta(x, 4)) + Kernel.of(delta(x, 1)) * 3).tabular
    assert [table.quantile(fmpq(k, 100)) for k in (75, 76)] == [1, 4]


def test_a_function_of_an_unknown():
    median = of(x, delta(x, t + exp(t)), t).quantile(HALF)
    assert_encloses(median, sqrt(HALF) + exp(sqrt(HALF)), 10)


def test_a_marginal_with_no_formula():
    marginal = of(x, exp(-x * x / 2 - y * y / 2), logistic(x + y))
    grid = np.linspace(-9, 9, 3601)
    weights = stats.norm.pdf(grid) * [(stats.norm.pdf(grid) / (1 + np.exp(-at - grid))).sum() for at in grid]
    cdf = (np.cumsum(weights) - weights / 2) / weights.sum()
    expected = shortest_by_search(lambda at: np.interp(at, grid, cdf), -9, 9, 0.9)
    assert to_float(marginal.quantile(fmpq(1, 4))) == pytest.approx(np.interp(0.25, cdf, grid), abs=1e-5)
    assert [float(end.ball(20)) for end in marginal.hdi(fmpq(9, 10))] == pytest.approx(expected, abs=3e-3)
    assert marginal.heights([0.0])[0] == pytest.approx(weights[1800] / weights.sum() * 200)


@FEW
@given(TENTHS, TENTHS, st.sampled_from([HALF, fmpq(19, 20)]))
def test_hdi_of_a_beta_of_any_shape(a, b, mass):
    low, high = map(to_float, member("Beta", t, a=a / 2, b=b).hdi(mass))
    theirs = stats.beta(float(a / 2), float(b))
    levels = np.linspace(0, 1 - float(mass), 2001)
    assert theirs.cdf(high) - theirs.cdf(low) == pytest.approx(float(mass), abs=1e-3 if b < 1 else 1e-9)
    assert high - low <= (theirs.ppf(levels + float(mass)) - theirs.ppf(levels)).min() + 1e-10


@FEW
@given(st.integers(2, 9), TENTHS, st.sampled_from([fmpq(3, 10), fmpq(3, 5), fmpq(9, 10)]))
def test_hdi_of_two_peaks(distance, weight, mass):
    ends = of(x, Kernel.of(exp(-x * x / 2)) + Kernel.of(exp(-2 * (x - distance) ** 2)) * (2 * weight)).hdi(mass)

    def cdf(at):
        return (stats.norm.cdf(at) + float(weight) * stats.norm.cdf(at, distance, 0.5)) / float(1 + weight)

    assert list(map(to_float, ends)) == pytest.approx(shortest_by_search(cdf, -40, 40, float(mass)), abs=1e-5)


def test_hdi_at_ends_jumps_and_ties():
    assert member("Exponential", s, rate=2).hdi(HALF) == (0, log(2) / 2)
    assert of(x, between(2, 6)).hdi(HALF) == (2, 4)
    assert of(x, between(0, 4) + between(2, 3)).hdi(fmpq(3, 5)) == (1, 3)
    assert of(x, between(0, 1) + between(5, 6)).hdi(HALF) == (0, 1)
    assert member("Beta", t, a=HALF, b=HALF).hdi(HALF) == (0, HALF)
    assert 0 < to_float(member("Gamma", s, shape=fmpq(21, 20), rate=1).hdi(fmpq(9, 10))[0]) < 1e-15


@FEW
@given(TENTHS, st.sampled_from([fmpq(1, 10), HALF, fmpq(19, 20)]))
def test_hdi_of_a_count(rate, mass):
    cdf = stats.poisson(float(rate)).cdf(np.arange(-1, 60))
    enough = [(b - a, a, b) for a in range(60) for b in range(a, 60) if cdf[b + 1] - cdf[a] >= float(mass)]
    assert member("Poisson", n, rate=rate).hdi(mass) == min(enough)[1:]


def test_symbols():
    a = RationalFunction.of(Symbol("a", POSITIVE))
    assert simplify(member("Exponential", s, rate=a).quantile(HALF) * a) == log(2)
    assert to_float(substitute(member("Gamma", s, shape=3, rate=a).quantile(HALF), {a.atom: 2})) == pytest.approx(
        stats.gamma(3, scale=0.5).median()
    )
    assert to_float(substitute(member("Beta", t, a=a, b=1).quantile(HALF), {a.atom: 3})) == pytest.approx(
        0.5 ** (1 / 3)
    )


def test_entropy():
    assert_encloses(member("Normal", x, mean=1, variance=4).entropy(), log(8 * PI * exp(1)) / log(4))
    assert of(x, between(0, 8)).entropy() == 3
    pairs = [(member("Beta", t, a=3, b=5), stats.beta(3, 5)), (member("Poisson", n, rate=3), stats.poisson(3))]
    for own, theirs in [*pairs, (of(x, maximum(0, 1 - absolute(x))), stats.triang(0.5, -1, 2))]:
        assert to_float(own.entropy()) == pytest.approx(theirs.entropy() / np.log(2))


def test_the_density_is_normalised_and_free_of_its_outer_bounds():
    formula, low, high, _ = of(x, between(1, 2), x * x).density()
    assert (formula, low, high) == (3 * sympy.Symbol("x") ** 2 / 7, 1, 2)
    formula, low, high, _ = of(n, positive(n - 2), (gamma(n + 1), -1)).density()
    assert (low, high) == (3, None)
    assert sum(float(formula.subs("n", k)) for k in range(3, 30)) == pytest.approx(1)


def test_improper_and_impossible():
    with pytest.raises(NoAnswerError, match="`t` is improper"):
        of(t, 1 / t)
    with pytest.raises(ImpossibleError):
        of(x, positive(x - 1), positive(-x))


def test_a_negative_constant_that_was_left_out_changes_nothing():
    assert of(n, 1 - n, positive(n - 1), (10, n), (gamma(n + 1), -1)).quantile(HALF) == 11


def test_a_flat_density_that_no_table_shows():
    assert of(t).quantile(fmpq(1, 3)) == fmpq(1, 3)
    with pytest.raises(NoAnswerError, match="improper"):
        of(x)


def test_a_real_variable_that_takes_only_separate_values():
    assert of(x, delta(x, n / 2), (HALF, n)).quantile(fmpq(4, 5)) == 1
