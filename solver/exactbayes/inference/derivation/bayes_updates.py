"""Bayes' theorem for the unknowns behind the data, where they are one finite variable or a few with one density."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, combinations_with_replacement
from math import inf
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.matrices import Quadratic
from exactbayes.algebra.scalars import Scalar, divide, enclose, product, total
from exactbayes.algebra.simplify import simplify
from exactbayes.inference.derivation.density_shapes import level_slope
from exactbayes.inference.derivation.factor_graph import FactorGraph, FactorGroup, as_kernel, folded, nodes_of
from exactbayes.inference.derivation.linear_models import (
    Design,
    Line,
    Matrix,
    NormalSample,
    ScaledSquare,
    Vector,
    design_of,
    quadratic_of,
    sample_of,
    scaled_square,
)
from exactbayes.inference.derivation.weight_table import FLOAT_BITS, WeightTable, times
from exactbayes.inference.lowering.counted import Counted
from exactbayes.inference.lowering.iid_draws import one_draw
from exactbayes.inference.symbolic import Marginal, recognise
from exactbayes.inference.symbolic.finite_mixtures import MixturePart, mixture_parts, shares, total_of
from exactbayes.inference.symbolic.recognition import Parameter
from exactbayes.language.formula.values import Value
from exactbayes.model.evidence import Draws, SeenText, Summary
from exactbayes.model.learning.words import words_of
from exactbayes.model.variable import Variable

_MOST_UPDATES = 3
_MOST_JOINT_UNKNOWNS = 8
_MOST_TERM_CELLS = 400_000
_MOST_TERMS = 300
_MOST_DISTINCT_DRAWS = 4
_LONGEST_SEQUENCE = 200
_MOST_SEQUENCE_CELLS = 20_000


class LikelihoodTerm(NamedTuple):
    """An observation in `factor` that was made so many `times`, and its probability under each hypothesis.

    It is the whole factor, unless it is one draw with these `values`, one `word` of a text, or the `absent` words.
    """

    factor: FactorGroup
    cells: Sequence[Scalar]
    times: Scalar = 1
    values: Sequence[Value] = ()
    word: str | None = None
    absent: int = 0

    def ratio(self, first: int, second: int) -> Scalar | None:
        """The likelihood ratio of two hypotheses, unless the second rules the observation out."""
        return None if self.cells[second] == 0 else divide(self.cells[first], self.cells[second])

    def weight_of_evidence(self, first: int, second: int) -> float:
        """The logarithm of that ratio, for all the times together. It is positive if it favours the first."""
        if (ratio := self.ratio(first, second)) is None:
            return 0 if self.cells[first] == 0 else inf
        if ratio == 0:
            return -inf
        return float(enclose(ratio, FLOAT_BITS).log() * enclose(self.times, FLOAT_BITS)) if has_value(self.times) else 0


class FiniteUpdate(NamedTuple):
    """The record of Bayes' theorem for a finite unknown. Its `table` has the prior times the `likelihood`.

    `terms` are the observations one by one, unless they are too many or are known only by a summary. Of a short
    sequence of draws, `running` has the weights before the first draw and after each.
    """

    variable: Variable
    factors: Sequence[FactorGroup]
    table: WeightTable
    likelihood: Marginal
    terms: Sequence[LikelihoodTerm] | None
    running: Sequence[WeightTable]

    @property
    def variables(self) -> Sequence[Variable]:
        return [self.variable]


class KernelLikelihood(NamedTuple):
    """A likelihood as one formula. Of a few distinct draws, `draws` has the kernel and the count of each.

    Normal data may also be the `design` of a regression, or a `sample` from one Normal.
    """

    kernel: Kernel
    draws: Sequence[tuple[Kernel, Scalar]]
    design: Design | None
    sample: NormalSample | None

    def slopes(self, peak: Mapping[Symbol, Scalar]) -> list[list[Scalar] | None]:
        return [level_slope(self.kernel, symbol, peak) for symbol in peak]


class SumOfProducts(NamedTuple):
    """A `value`, and the factors of each of its `terms`."""

    terms: Sequence[Vector]
    value: Scalar


class CompletedSquare(NamedTuple):
    """The exponents of a Normal prior, its likelihood and their product, and the posterior that was recognised."""

    before: Quadratic
    seen: Quadratic
    after: Quadratic
    mean: Vector
    covariance: Matrix

    def moments_of(self, line: Line) -> list[SumOfProducts]:
        """The posterior mean and variance of a linear function of the unknowns."""
        offset, slopes, noise = line
        places = [place for place, slope in enumerate(slopes) if slope != 0]
        means = [[offset], *([slopes[i], self.mean[i]] for i in places)]
        pairs = combinations_with_replacement(places, 2)
        spreads = [*([slopes[i] * slopes[j] * (1 if i == j else 2), self.covariance[i][j]] for i, j in pairs), [noise]]
        return [
            SumOfProducts([term for term in terms if term != [0]], total(list(map(product, terms))))
            for terms in (means, spreads)
        ]


class MixtureUpdate(NamedTuple):
    """The components of a mixture prior `before` and `after` the data, and the Bayes `table` of their weights."""

    before: Sequence[MixturePart]
    after: Sequence[MixturePart]
    table: WeightTable


class DensityUpdate(NamedTuple):
    """The record of a conjugate update: `prior` times `likelihood` is `kernel`, the posterior up to a constant.

    A Normal posterior has its completed `square`, and a regression with unknown noise may have a `scaled_square`.
    Where the prior is a mixture of conjugate families, `mixture` has the update of each.
    """

    variables: Sequence[Variable]
    factors: Sequence[FactorGroup]
    prior: Kernel
    likelihood: KernelLikelihood
    kernel: Kernel
    square: CompletedSquare | None
    scaled_square: ScaledSquare | None
    mixture: MixtureUpdate | None

    def slopes(self, peak: Mapping[Symbol, Scalar]) -> list[list[Scalar] | None]:
        return [level_slope(self.kernel, symbol, peak) for symbol in peak]


Update = FiniteUpdate | DensityUpdate


def updates_of(graph: FactorGraph) -> list[Update]:
    """An update for each independent group of the unknowns behind the data, or none unless all have one."""
    behind = _behind_the_data(graph)
    groups = connected_components([each for each in graph.factors if behind.issuperset(each.nodes)], lambda f: f.nodes)
    if len(groups) > (1 if graph.is_whole else _MOST_UPDATES):
        return []
    updates = []
    for factors in groups:
        variables = nodes_of(factors)
        update: Update | None = None
        if len(variables) == 1 and variables[0].states:
            update = _finite_update(graph, variables[0], factors)
        elif 0 < len(variables) <= _MOST_JOINT_UNKNOWNS and not graph.is_whole and all(v.symbol for v in variables):
            update = _density_update(graph, variables, factors)
        if update is None:
            return []
        updates.append(update)
    return updates


def kernel_likelihood(
    graph: FactorGraph, unknowns: Sequence[Variable], data: Sequence[FactorGroup]
) -> KernelLikelihood | None:
    """The product of the factors of some data, if it is one formula."""
    if (kernel := as_kernel(folded(data))) is None:
        return None
    design = design_of(graph, unknowns, data)
    if design and not design.has_unknown_noise and quadratic_of(kernel, unknowns) is None:
        design = None
    return KernelLikelihood(kernel, _distinct_draws(graph, data), design, sample_of(graph, data))


def _distinct_draws(graph: FactorGraph, data: Sequence[FactorGroup]) -> list[tuple[Kernel, Scalar]]:
    source = data[0].source if len(data) == 1 else None
    if not isinstance(source, Draws) or isinstance(source.seen, Summary) or len(source.seen) > _MOST_DISTINCT_DRAWS:
        return []
    draws: list[tuple[Kernel, Scalar]] = []
    for values, count in source.seen:
        if (single := as_kernel([one_draw(source, values, graph.fixed)])) is None:
            return []
        draws.append((single, count))
    return draws


def _behind_the_data(graph: FactorGraph) -> set[Variable]:
    """The unknowns that the data depend on. With no data, a lone finite cause of the question counts as one."""
    behind = {node for each in graph.factors if each.is_data for node in each.nodes}
    for factor in graph.factors[::-1]:
        if isinstance(factor.source, Variable) and factor.source in behind:
            behind.update(factor.nodes)
    for counted in (each.source for each in graph.factors if isinstance(each.source, Counted) and not each.is_data):
        if counted.events or any(each in behind or each in graph.fixed for each in counted.results):
            return set()  # This one factor is both prior and likelihood.
    others = graph.others
    if not behind and len(others) == 1 and others[0].states and graph.nodes[0] is others[0]:
        return set(others)
    return behind


def _finite_update(graph: FactorGraph, variable: Variable, factors: Sequence[FactorGroup]) -> FiniteUpdate | None:
    """None where the likelihood cannot be told apart from the prior."""
    data = [each for each in factors if each.is_data]
    prior = graph.marginal([each for each in factors if not each.is_data], [variable]).cells
    likelihood = graph.marginal(data, [variable])
    table = WeightTable.updating(prior, likelihood.cells)
    if likelihood.divergent or not table.possible:
        return None
    terms = _likelihood_terms(graph, variable, data) if likelihood.order == 0 else None
    running = _running_products(prior, data, terms) if terms and all(map(has_value, table.weights)) else []
    return FiniteUpdate(variable, factors, table, likelihood, terms, list(map(WeightTable, running)))


def _running_products(
    prior: Sequence[Scalar], data: Sequence[FactorGroup], terms: Sequence[LikelihoodTerm]
) -> list[Sequence[Scalar]]:
    """Sequential updating, in which each posterior is the prior of the next draw."""
    draws, longest = data[0].source, min(_LONGEST_SEQUENCE, _MOST_SEQUENCE_CELLS // len(prior))
    if len(data) > 1 or not isinstance(draws, Draws) or not 1 < len(draws.sequence) <= longest:
        return []
    likelihoods = {tuple(term.values): term.cells for term in terms}
    return list(accumulate((likelihoods[tuple(values)] for values in draws.sequence), times, initial=prior))


def _density_update(
    graph: FactorGraph, variables: Sequence[Variable], factors: Sequence[FactorGroup]
) -> DensityUpdate | None:
    """None where the prior or the likelihood is not one formula in just these variables."""
    prior = as_kernel(folded(each for each in factors if not each.is_data))
    likelihood = kernel_likelihood(graph, variables, [each for each in factors if each.is_data])
    if prior is None or likelihood is None:
        return None
    kernel, symbols = prior * likelihood.kernel, [each.symbol for each in variables if each.symbol]
    if not set(kernel.variables) <= set(symbols):
        return None
    before, seen, after = (quadratic_of(each, variables) for each in (prior, likelihood.kernel, kernel))
    found = recognise(kernel, symbols) if before and seen else None
    square = None
    if before and seen and after and found and found.family in ("Normal", "MultivariateNormal"):
        mean, covariance = map(_rows, found.parameters.values())
        square = CompletedSquare(before, seen, after, [each for row in mean for each in row], covariance)
    mixture = _mixture_update(graph, symbols[0], prior, likelihood.kernel) if len(symbols) == 1 else None
    design = likelihood.design
    scaled = scaled_square(kernel, design) if design and design.has_unknown_noise else None
    return DensityUpdate(variables, factors, prior, likelihood, kernel, square, scaled, mixture)


def _mixture_update(graph: FactorGraph, symbol: Symbol, prior: Kernel, likelihood: Kernel) -> MixtureUpdate | None:
    settings = graph.conditioned.settings
    before = mixture_parts(prior, symbol, settings)
    after = []
    for part in before:
        kernel = part.kernel * likelihood
        if (family := recognise(kernel, [symbol])) is None or (size := total_of(kernel, symbol, settings)) is None:
            return None
        after.append(MixturePart(family, kernel, size))
    fits = [simplify(divide(new.total, old.total)) for old, new in zip(before, after, strict=True)]
    weights = shares([each.total for each in before])
    table = WeightTable(list(map(simplify, times(weights, fits))), [weights, fits], 1)
    return MixtureUpdate(before, after, table) if before else None


def _rows(parameter: Parameter) -> list[list[Scalar]]:
    """A number, a vector or a matrix, as a matrix."""
    if not isinstance(parameter, tuple):
        return [[parameter]]
    return [[cell for row in _rows(each) for cell in row] for each in parameter]


def _likelihood_terms(
    graph: FactorGraph, variable: Variable, data: Sequence[FactorGroup]
) -> list[LikelihoodTerm] | None:
    size = variable.finite.size
    if len(data) * size > _MOST_TERM_CELLS:
        return None

    def cells(factor: FactorGroup) -> list[Scalar]:
        if _is_plain(factor):
            return list(np.broadcast_to(factor.parts[0].cells(), [size]))
        return graph.marginal([factor], [variable]).cells

    terms = []
    for factor in data:
        source = factor.source
        if isinstance(source, Draws):
            seen = source.seen
            if isinstance(seen, Summary) or len(seen) > _MOST_TERMS or len(seen) * size > _MOST_TERM_CELLS:
                return None
            for values, count in seen:
                draw = FactorGroup(source, (variable,), [one_draw(source, values, graph.fixed)])
                terms.append(LikelihoodTerm(factor, cells(draw), count, values))
        elif isinstance(source, SeenText):
            terms += _word_terms(factor, source, cells(factor))
        elif len(data) > _MOST_TERMS and not _is_plain(factor):
            return None
        else:
            terms.append(LikelihoodTerm(factor, cells(factor)))
    return terms


def _word_terms(factor: FactorGroup, seen: SeenText, whole: Sequence[Scalar]) -> list[LikelihoodTerm]:
    """A term for each known word of a text, and one for all the words that it lacks where those count too."""
    table, vocabulary = seen.table, seen.table.vocabulary
    terms = []
    for word, count in Counter(words_of(seen.text)).items():
        for place in vocabulary.find([word]).places:
            pairs = zip(table.weights[place], table.totals, strict=True)
            cells = [divide(int(weight), int(total)) for weight, total in pairs]
            terms.append(LikelihoodTerm(factor, cells, count if vocabulary.by_counts else 1, word=word))
    present = [product([term.cells[row] for term in terms]) for row in range(len(whole))]
    if not vocabulary.by_counts and len(terms) < vocabulary.size and all(each != 0 for each in present):
        terms.append(LikelihoodTerm(factor, list(map(divide, whole, present)), absent=vocabulary.size - len(terms)))
    return terms


def _is_plain(factor: FactorGroup) -> bool:
    return len(factor.parts) == 1 and factor.parts[0].scope == factor.nodes and factor.parts[0].is_rational
