"""The steps of questions about the graph: d-separation, separators, Markov blankets and counts of parameters."""

from collections.abc import Sequence

from exactbayes.errors import listing
from exactbayes.language.formula.tree import Target
from exactbayes.model.variable import Variable
from exactbayes.queries.results import NamesResult, TableResult, TruthResult
from exactbayes.queries.structure import FreeNumbers, Situation
from exactbayes.report.explain.abridging import MOST_LINES, ROWS_IN_FULL, some_rows, some_terms
from exactbayes.report.explain.explained_query import ExplainedQuery
from exactbayes.report.explain.names import Names
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Equation, Part, Prose, Step, Table

_JUNCTIONS = [
    ("→", "→", "chain", "if it is given"),
    ("←", "→", "fork", "if it is given"),
    ("→", "←", "collider", "unless it or a descendant is given"),
]


def d_separated(explained: ExplainedQuery, starts: Sequence[Variable], ends: Sequence[Variable]) -> list[Step]:
    assert isinstance(explained.result, TruthResult)
    verdict = f"So {_names(starts)} and {_names(ends)} are {'' if explained.result.value else 'not '}d-separated."
    return [_rules(explained), Step("Check the paths", [*map(Prose, explained.result.reasons), Prose(verdict)])]


def separator(explained: ExplainedQuery, starts: Sequence[Variable], ends: Sequence[Variable]) -> list[Step]:
    assert isinstance(explained.result, NamesResult)
    found, why = explained.result.value, explained.last(TruthResult).reasons
    if found is None:
        reasons = [*why, "No choice of other variables blocks every path."]
    else:
        opening = (
            f"Suppose that {listing(found)} {'is' if len(found) == 1 else 'are'} given."
            if found
            else "Nothing more need be given."
        )
        least = ["Without any one of them, some path would be open."] if len(found) > 1 else []
        reasons = [opening, *why, *least]
    return [_rules(explained), Step("Block every path", list(map(Prose, reasons)))]


def markov_blanket(explained: ExplainedQuery, variables: Sequence[Variable]) -> list[Step]:
    assert isinstance(explained.result, NamesResult)
    graph, members = explained.last(Situation).graph, set(explained.result.value or ())
    children = [child for each in variables for child in graph.children[each]]
    groups = {
        "parents": [parent for each in variables for parent in graph.parents[each]],
        "children": children,
        "other parents of the children": [parent for child in children for parent in graph.parents[child]],
    }
    lines = [
        Prose(f"The {role}: {_names([each for each in dict.fromkeys(nodes) if each.name in members]) or 'none'}.")
        for role, nodes in groups.items()
    ]
    how = Prose(
        f"Given its Markov blanket, {_names(variables)} is independent of all else. It has three kinds of member."
    )
    return [Step("The Markov blanket", [how, *lines])]


def parameters(explained: ExplainedQuery) -> list[Step]:
    assert isinstance(explained.result, TableResult)
    counts, totals = explained.last(FreeNumbers).counts, explained.result.rows
    has_gates = totals["compact",].scalar != totals["tables",].scalar
    forms = 2 if has_gates else 1
    rows = some_rows(
        list(counts),
        lambda each: [each.name, each.finite.size, len(each.named_parents), *counts[each][:forms]],
        ROWS_IN_FULL,
    )
    header = ["variable", "values", "parents", "full table", "compact"][: 3 + forms]
    total = ["total", "", "", totals["tables",], totals["compact",]][: 3 + forms]
    how = Prose(
        "A table has a row for each combination of the parents' values. Each row sums to 1, so it has one free number ",
        "fewer than the variable has values.",
        " A gate needs only the numbers of each cause." if has_gates else "",
    )
    sizes = some_terms([each.finite.size for each in counts], n.maths, MOST_LINES)
    is_plain = len(counts) == len(explained.conditioned.model.variables) and not explained.conditioned.model.texts
    joint: list[Part] = [
        Prose("The joint table has a cell for each combination of all the values, and its cells sum to 1."),
        Equation("joint", *([n.minus(n.times(*sizes), 1)] if is_plain else []), totals["joint",]),
    ]
    return [
        Step("The numbers in the tables", [how, Table(header, rows, total, keys=1)]),
        Step("The numbers in the joint table", joint),
    ]


def _rules(explained: ExplainedQuery) -> Step:
    a, b, c = map(Names(explained.conditioned.model).unused, "ABC")
    how = Prose("Two variables are d-separated, and so independent, when every path between them is blocked somewhere.")
    rows = [[n.related(a, first, b, second, c), role, when] for first, second, role, when in _JUNCTIONS]
    table = Table(["on the path", n.worded(b, " is a"), "it blocks the path"], rows)
    return Step("The rules of d-separation", [how, table])


def _names(nodes: Sequence[Target]) -> str:
    return listing(node.name for node in nodes)
