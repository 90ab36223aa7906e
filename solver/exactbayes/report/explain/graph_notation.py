"""The notation of a factor graph: what its factors, its evidence and its probabilities are called."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.derivation.factor_graph import FactorGraph, FactorGroup, Intermediate, Updated
from exactbayes.inference.lowering.counted import Counted
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.evidence import Draws, Evidence, Intervention, JeffreyEvidence, Observation, SeenText, Weighting
from exactbayes.model.variable import Variable
from exactbayes.queries.number import Number, reported_number
from exactbayes.report.explain.abridging import LONGEST_TERM, few
from exactbayes.report.explain.model_notation import density
from exactbayes.report.explain.names import Names
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math

_MOST_NAMED_FACTS = 3


class GraphNotation:
    """Writes the probabilities in a recorded `FactorGraph`, whose fields it repeats."""

    def __init__(self, record: FactorGraph) -> None:
        self.record = record
        self.conditioned = record.conditioned
        self.fixed = record.fixed
        self.asked = record.asked
        self.wanted = record.wanted
        self.others = record.others
        self.factors = record.factors
        self.names = Names(record.conditioned.model, record.lowering.relevant, record.asked)
        self.data = self.names.word("data")

    @cached_property
    def given(self) -> list[Math]:
        """What stands after the bar: the evidence itself where it is short."""
        return [*self.seen, *self.cuts]

    @cached_property
    def cuts(self) -> list[Math]:
        """The interventions."""
        done = [each for each in self.conditioned.evidence if isinstance(each, Intervention)]
        return [n.call("do", self.names.having(each.variable, each.value)) for each in done]

    @cached_property
    def seen(self) -> list[Math]:
        """The evidence without the interventions."""
        evidence = [each for each in self.conditioned.evidence if type(each) is not Intervention]
        facts = [each for each in evidence if isinstance(each, Observation)]
        is_long = len(facts) > _MOST_NAMED_FACTS or sum(len(each.words) for each in facts) > LONGEST_TERM
        if is_long or len(facts) < len(evidence):
            return [self.data]
        return [self.names.having(each.variable, each.value) for each in facts]

    @property
    def has_real_data(self) -> bool:
        """Whether the evidence has a density, and not a probability."""
        evidence = self.conditioned.evidence
        drawn = [element for each in evidence if isinstance(each, Draws) for element in each.elements]
        return any(
            each.is_real for each in [*drawn, *(each.variable for each in evidence if type(each) is Observation)]
        )

    @cached_property
    def has_soft_evidence(self) -> bool:
        """Whether the evidence has only a weight, which may be above 1, and neither a probability nor a density."""
        return any(map(_is_soft, self.conditioned.evidence))

    def of_data(self, *subjects: Math, given: Sequence[Math]) -> Math:
        """The probability, density or weight of something that holds the data."""
        if self.has_soft_evidence:
            return n.call(self.names.unused("L"), *subjects, given=given)
        return (density if self.has_real_data else n.chance)(*subjects, given=given)

    def likelihood(self, given: Sequence[Math], factors: Sequence[FactorGroup] | None = None) -> Math:
        """P(data | given), for all the data or for those among some factors."""
        data, before = self.seen, self.before(factors or ())
        if factors and data != [self.data]:
            data = [
                self.mention(each.source) for each in factors if each.is_data and isinstance(each.source, Variable)
            ] or data
        return self.of_data(*data or [n.maths("no data")], given=[*given, *before])

    def before(self, factors: Sequence[FactorGroup]) -> list[Math]:
        """What some factors take as known, and so is no part of their data."""
        own = {each.source for each in factors if isinstance(each.source, Variable)}
        counted = factors if self.seen != [self.data] else [each for each in factors if not each.is_data]
        known = dict.fromkeys(p for each in counted for p in each.parents if p in self.fixed and p not in own)
        return [few(list(map(self.mention, known)))] if known else []

    def chance(self, variables: Sequence[Variable], given: Sequence[Math]) -> Math:
        """P(variables | given), with a small p for a density."""
        subjects = few([self.mention(each) for each in variables])
        return (density if any(each.is_real for each in variables) else n.chance)(subjects, given=given)

    def mention(self, variable: Variable) -> Math:
        return self.names.having(variable, self.fixed[variable]) if variable in self.fixed else self.names(variable)

    def label(self, factor: FactorGroup) -> Math:
        source = factor.source
        parents = [few([self.mention(each) for each in factor.parents])] if factor.parents else []
        if isinstance(source, Variable):
            return self.chance([source], parents)
        if isinstance(source, Counted):
            events = [n.bracketed(each.words, "[]") for each in source.events]
            write = density if source.method == "order" else n.chance
            return write(few([*map(self.mention, source.results), *events]), given=parents)
        if isinstance(source, tuple):
            return density(few([self.names(each) for each in source], 3), given=parents)
        if isinstance(source, Draws):
            write = density if any(each.is_real for each in source.elements) else n.chance
            return write(n.worded("past ", n.name(source.name)), given=parents)
        if isinstance(source, Weighting) and source.weight.type != TRUTH:
            return self.of_data(self._piece(source), given=parents)
        if isinstance(source, Updated):
            return self.chance(factor.nodes, self.seen)
        if isinstance(source, Intermediate):
            name = n.subscript(self.names.unused("f"), source.number)
            return n.call(name, self.names.listed(factor.nodes)) if factor.nodes else name
        return n.bracketed(source.words, "[]")

    def _piece(self, evidence: Weighting) -> Math:
        """The data, numbered by their place if this is one of several pieces."""
        pieces = [each.words for each in self.conditioned.evidence if type(each) is not Intervention]
        return self.data if len(pieces) == 1 else n.subscript(self.data, pieces.index(evidence.words) + 1)

    def number(self, value: Scalar) -> Number:
        return reported_number(self.conditioned, value)

    def formatter(self, inputs: Iterable[Scalar] = ()) -> NumberFormat:
        return NumberFormat.suiting(inputs, self.conditioned.settings.digits)

    def in_decimals(self) -> NumberFormat:
        return NumberFormat(self.formatter().digits, in_decimals=True)


def _is_soft(evidence: Evidence) -> bool:
    if isinstance(evidence, Weighting):
        return evidence.weight.type != TRUTH and not isinstance(evidence, SeenText)
    return isinstance(evidence, JeffreyEvidence)
