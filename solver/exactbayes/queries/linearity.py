"""The moments of a sum as a textbook finds them: its mean by linearity, and its variance by Bienaymé's identity."""

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from exactbayes.algebra.elementary import sqrt
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.scalars import Scalar, as_scalar, total
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.factor_graph import FactorGraph, cell_count
from exactbayes.inference.engine import may_have_counts
from exactbayes.inference.records import Record
from exactbayes.inference.second_moments import definitions
from exactbayes.language.formula.linear_forms import linear_terms
from exactbayes.language.formula.tree import ONE, Expr, Ref, Target, evaluate, ref, replace, targets
from exactbayes.model.cpds import Parametric
from exactbayes.model.evidence import Observation
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries import moments
from exactbayes.queries.subjects import Subject

_MOMENTS = {"mean": moments.mean, "E": moments.mean, "variance": moments.variance, "sd": moments.variance}
_MOST_TERMS = 1_000
# Under evidence, each term may cost an elimination of the whole model.
_MOST_TERMS_UNDER_EVIDENCE = 60
_MOST_DERIVED_TERMS = 3
_MOST_CELLS = 500_000
_SLOTS = [Target("a draw") for _ in range(4)]


class Addend(NamedTuple):
    """A random term of a sum, without its `coefficient`. A few have the `records` of the way to their `moment`."""

    coefficient: Scalar
    subject: Subject
    moment: Scalar
    records: Sequence[Record] = ()


class TermByTerm(NamedTuple):
    """The record of the mean or the variance of a sum, which is `value`. `constant` is the part that is not random.

    The `graph` is that of the evidence alone.
    """

    graph: FactorGraph
    addends: Sequence[Addend]
    constant: Scalar
    value: Scalar


def term_by_term(conditioned: Conditioned, query: str, subject: Subject) -> Scalar | None:
    """The answer to a query about a sum, or None if it does not follow from finite moments of the terms."""
    if query not in _MOMENTS or conditioned.model.is_coupled:
        return None
    if conditioned.evidence and may_have_counts(conditioned):
        return None  # Each term would be a pass over the same chain of counts, whose own steps say more.
    moment = _MOMENTS[query]
    known = conditioned.observed
    terms = [(as_scalar(evaluate(c, {})), part) for c, part in linear_terms(subject.expr, opener=definitions(known))]
    random = [(coefficient, part) for coefficient, part in terms if part is not ONE]
    if not 1 < len(random) <= (_MOST_TERMS_UNDER_EVIDENCE if conditioned.evidence else _MOST_TERMS):
        return None
    if moment is moments.variance and not _are_independent(conditioned, [term for _, term in random], known):
        return None
    addends: list[Addend] = []
    alike: dict[Hashable, Scalar] = {}
    forms = [term if conditioned.evidence else _form(term) for _, term in random]
    if sum(cell_count(targets(term)) for _, term in dict(zip(forms, random, strict=True)).values()) > _MOST_CELLS:
        return None
    for place, ((coefficient, term), form) in enumerate(zip(random, forms, strict=True), 1):
        part = Subject(term.target.name if type(term) is Ref else f"term[{place}]", term, subject.span)
        try:
            if form not in alike:
                alike[form] = simplify(moment(conditioned.unrecorded(), part))
            found = Addend(coefficient, part, alike[form])
            if infinite_sign(found.moment):
                return None
            derived = [each.moment for each in addends if each.records]
            if len(derived) < _MOST_DERIVED_TERMS and found.moment not in derived:
                worked = conditioned.nested()
                moment(worked, part)
                found = found._replace(records=worked.recorder.records)
        except ExactBayesError:
            return None  # A sum may have a mean that its terms lack.
        addends.append(found)
    constant = total([coefficient for coefficient, part in terms if part is ONE])
    if moment is moments.mean:
        value = total([constant, *(each.coefficient * each.moment for each in addends)])
    else:
        value = total([each.coefficient * each.coefficient * each.moment for each in addends])
    graph = FactorGraph(conditioned.unrecorded(), [])
    conditioned.recorder.add(TermByTerm(graph, addends, constant, simplify(value)))
    return sqrt(simplify(value)) if query == "sd" else value


def _form(term: Expr) -> Hashable:
    """What two terms share if they are one formula of independent draws from the same families."""
    variables: list[Variable] = targets(term)
    laws = [(v.cpd.family, v.cpd.arguments) for v in variables if isinstance(v.cpd, Parametric) and not v.parents]
    if not len(laws) == len(variables) <= len(_SLOTS):
        return term
    return replace(term, {variable: ref(slot) for variable, slot in zip(variables, _SLOTS, strict=False)}), *laws


def _are_independent(conditioned: Conditioned, terms: Sequence[Expr], known: Collection[Variable]) -> bool:
    """Whether the graph shows it: no two terms share an unknown ancestor, or are linked through the evidence."""
    mentioned: list[Sequence[Variable]] = [targets(term) for term in terms]
    mentioned += [
        each.variable.parents if isinstance(each, Observation) else each.variables for each in conditioned.evidence
    ]
    behind = [[each for each in ancestors(variables, known) if each not in known] for variables in mentioned]
    groups = connected_components(range(len(behind)), behind.__getitem__)
    return all(sum(place < len(terms) for place in group) < 2 for group in groups)
