"""The steps of causal questions: the cut graph, adjustment, identification and counterfactuals."""

from collections.abc import Sequence

from exactbayes.errors import listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.identified_effects import Identified
from exactbayes.model.cpds import Deterministic
from exactbayes.model.identification import Estimand
from exactbayes.model.variable import Variable
from exactbayes.queries.counterfactuals import Abducted
from exactbayes.queries.query import PossibleWorld
from exactbayes.queries.results import NameSetsResult, TruthResult
from exactbayes.report.explain.abridging import MOST_LINES, ROWS_IN_FULL, elided
from exactbayes.report.explain.explained_query import ExplainedQuery
from exactbayes.report.explain.factorisation import cut_graph
from exactbayes.report.explain.model_notation import is_short, written
from exactbayes.report.explain.names import Names
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.explain.state_tables import Column, state_columns, tabulated
from exactbayes.report.notation.estimands import sides_of
from exactbayes.report.steps import Equation, Part, Prose, Step


def adjustment_sets(explained: ExplainedQuery, causes: Sequence[Variable], effects: Sequence[Variable]) -> list[Step]:
    assert isinstance(explained.result, NameSetsResult)
    cause, effect = (listing(each.name for each in side) for side in (causes, effects))
    criterion = Prose(
        f"A set of measured variables may be adjusted for if it blocks every path between {cause} and {effect} that ",
        "is not causal, such as those by the back door, and holds nothing that lies on a causal path or descends ",
        "from one.",
    )
    match explained.result.value:
        case []:
            outcome = "Whichever of them are given, some such path stays open. The effect may still be identifiable."
        case [[]]:
            outcome = "No such path is open, so nothing need be adjusted for."
        case sets:
            which = "one set does" if len(sets) == 1 else f"{len(sets):,} sets do"
            outcome = f"Leaving aside those with a member that is not needed, {which} so."
    return [Step("The adjustment criterion", [criterion]), Step("Block the other paths", [Prose(outcome)])]


def identifiable(explained: ExplainedQuery, effects: Sequence[Variable]) -> list[Step]:
    assert isinstance(explained.result, TruthResult)
    if explained.result.estimand:
        return [_identification(explained.result.estimand)]
    so = Prose("So two models with this graph can agree on all that is measured, and disagree on the effect.")
    return [Step("The obstacle", [*map(Prose, explained.result.reasons), so])]


def identified(record: Identified) -> list[Step]:
    estimand, factor = record.estimand, record.factor
    cells = list(factor.cells().flat)
    formatter = NumberFormat.suiting(cells, record.conditioned.settings.digits)
    model = record.conditioned.model
    keys = state_columns([model.variables[name] for name in estimand.effects], Names(model))
    effect = Column(sides_of(estimand)[0], cells.__getitem__)
    table = tabulated(elided(range(len(cells)), ROWS_IN_FULL), keys, [effect], formatter)
    how = Prose("Each probability in the formula is a share of the rows of the data.")
    opening = [Step("The intervention", cut_graph(record.conditioned))] if estimand.causes else []
    return [*opening, _identification(estimand), Step("Put in the data", [how, *table])]


def _identification(estimand: Estimand) -> Step:
    if not estimand.causes:
        how = "Nothing is set, so this can be read from the data as they are."
    elif estimand.adjusted:
        how = f"Given {listing(estimand.adjusted)}, every path that is not causal is blocked. So adjust for that:"
    elif estimand.adjusted is not None:
        how = "No path that is not causal is open, so setting a cause comes to the same as seeing it:"
    else:
        how = (
            "Split the ancestors of the effect into the groups that hidden causes link. The distribution of each, "
            "when all else is set, follows from observed probabilities. Multiply these, and sum out what is not asked:"
        )
    return Step("Identify the effect", [Prose(how), Equation(*sides_of(estimand))])


def counterfactual(explained: ExplainedQuery, inference: Sequence[Step]) -> list[Step]:
    """Pearl's three steps. `inference` are the steps of the query itself, in the twin network."""
    record, conditioned = explained.last(Abducted), explained.conditioned
    names = Names(conditioned.model, [twin for world in record.worlds for twin in world.twins.values()])
    actions = [part for world in record.worlds for part in _action(world, names)]
    how = Prose("The real variables and their copies are one network, in which the rest is ordinary inference.")
    opening = [_abduction(record, conditioned, names), Step("Action", actions), Step("Prediction", [how])]
    return [*opening, *inference]


def _abduction(record: Abducted, conditioned: Conditioned, names: Names) -> Step:
    if not record.noise:
        return Step("Abduction", [Prose("Nothing that is left to chance bears on the outcome.")])
    shared = names.sentence(record.noise)
    parts: list[Part] = [Prose("The same ", *shared, " would have held. The evidence tells us about that noise.")]
    formatter = NumberFormat.suiting([*record.chances, *record.means], conditioned.settings.digits)
    if record.chances:
        rows = [row for row, chance in enumerate(record.chances) if chance != 0]
        chances = Column("posterior", record.chances.__getitem__)
        parts += tabulated(rows, state_columns(record.noise, names), [chances], formatter)
    elif record.means:
        means = dict(zip(record.noise, record.means, strict=True))
        parts += tabulated(record.noise, [Column("noise", names)], [Column("posterior mean", means.get)], formatter)
    return Step("Abduction", parts)


def _action(world: PossibleWorld, names: Names) -> list[Part]:
    parts: list[Part] = [Prose(f"Set {world.words} in a copy of the model. All that this bears on is copied too:")]
    for twin in list(world.twins.values())[:MOST_LINES]:
        if isinstance(twin.cpd, Deterministic) and is_short(twin.cpd.value):
            parts.append(Equation(names(twin), written(twin.cpd.value, names)))
    return parts
