"""The steps of variable elimination: each variable that was removed, with the table or formula that it left."""

from collections.abc import Sequence

from exactbayes.errors import listing
from exactbayes.inference.derivation.factor_graph import cell_count
from exactbayes.inference.derivation.stepwise import Eliminated, Elimination
from exactbayes.inference.symbolic import Removal
from exactbayes.model.variable import Variable
from exactbayes.report.explain import kernel_notation
from exactbayes.report.explain.abridging import (
    LONGEST_FACTOR,
    LONGEST_TERM,
    MOST_LINES,
    MOST_ROWS,
    MOST_TERMS,
    MOST_WORKED_STEPS,
    some_rows,
)
from exactbayes.report.explain.factorisation import MASS_BEATS_DENSITY, sum_product
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.model_notation import plural
from exactbayes.report.explain.number_format import NumberFormat, length
from exactbayes.report.explain.state_tables import Column, state_columns, tabulated
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math, Row
from exactbayes.report.steps import Equation, Part, Prose, Step, Table, with_gaps

_MOST_NUMBERS_IN_A_CELL = 9
_LARGEST_TABLE = 800


def elimination_steps(graph: GraphNotation, elimination: Elimination, formatter: NumberFormat) -> list[Step]:
    steps = _removals(graph, elimination, formatter)
    return [_given_order(graph, elimination), *steps] if elimination.order else steps


def _given_order(graph: GraphNotation, elimination: Elimination) -> Step:
    """What the spec's order costs, which the scopes of the factors settle before any arithmetic."""
    turns, order, names = elimination.turns, elimination.order, graph.names
    taken = [each.variable for each in turns]
    words = ["The spec gives the order ", names.listed(order), "."]
    if spared := [each for each in order if each not in taken]:
        words += [" Here there is no need to sum out ", *names.sentence(spared), "."]
    if rest := [each for each in taken if each not in order]:
        words += [" That leaves ", *names.sentence(rest), ", to be taken last, with the smallest product first."]
    parts: list[Part] = [Prose(*words)]
    if turns and all(node.states for each in turns for node in each.scope):
        rows = some_rows(
            turns, lambda each: [names.text(each.variable), names.listed(each.scope), cell_count(each.scope)]
        )
        variable, scope = max(turns, key=lambda each: cell_count(each.scope))
        size = cell_count(scope)
        parts += [
            Table(["sum out", "its factors multiply into one over", "entries"], rows),
            Prose(
                f"The largest factor has {size:,} entries. It is the product over ",
                *names.sentence(scope),
                ", and summing out ",
                names(variable),
                f" leaves {cell_count(each for each in scope if each is not variable):,}.",
            ),
        ]
    return Step("The order of elimination", parts)


def _removals(graph: GraphNotation, elimination: Elimination, formatter: NumberFormat) -> list[Step]:
    done, stuck = elimination.done, elimination.stuck
    if elimination.has_masses:
        return [Step("Mass beats density", [MASS_BEATS_DENSITY])]
    if stuck and not elimination.is_followed:
        return [_summary(graph, elimination)]
    is_long = len(done) > (MOST_ROWS if elimination.order else MOST_WORKED_STEPS)
    shown = [*done[:2], done[-1]] if is_long else done
    steps = [_step(graph, each, formatter.fresh(), is_first=each is done[0]) for each in shown]
    if is_long:
        steps.insert(2, _listing(graph, done[2:-1], is_ordered=bool(elimination.order)))
    if stuck:
        how = Prose(
            "No rule removes ",
            *graph.names.sentence(stuck),
            " in closed form here, so what is asked has to be found from this:",
        )
        left = sum_product(graph, stuck, elimination.left)
        equation = Equation(graph.chance(graph.wanted, graph.given), "∝", left) if graph.wanted else Equation(left)
        steps.append(Step("What is left", [how, equation]))
    return steps


def _step(graph: GraphNotation, eliminated: Eliminated, formatter: NumberFormat, *, is_first: bool) -> Step:
    variable, bucket, result, removal = eliminated
    verb = "Integrate" if variable.is_real else "Sum"
    relation = "=" if all(map(graph.record.is_to_scale, bucket)) else "∝"
    sides = [graph.label(result), relation, sum_product(graph, [variable], bucket)]
    parts: list[Part] = []
    if is_first:
        how = "Multiply just the factors that mention ", graph.names(variable), f", and {verb.lower()} it out."
        parts.append(Prose(*how, " The result is a new factor that takes their place."))
    if variable.symbol and removal:
        parts += _rule(graph, variable, removal)
    axes = eliminated.axes
    if cell_count(axes) > _LARGEST_TABLE:
        parts += [Equation(*sides), Prose(f"Its table has {cell_count(axes):,} rows.")]
    elif axes:
        parts += [Equation(*sides), *_table(graph, eliminated, formatter)]
    elif result.nodes:
        shape = kernel_notation.shape(eliminated.kernel, graph.names)
        parts.append(Equation(*sides, *(["∝", shape] if shape else [])))
    else:
        terms = _terms(eliminated, [0], formatter)
        value = formatter(eliminated.cells()[0])
        parts.append(Equation(*sides, *([formatter.sign, *terms] if terms else []), formatter.sign, value))
    return Step(f"{verb} out {graph.names.text(variable)}", parts)


def _table(graph: GraphNotation, eliminated: Eliminated, formatter: NumberFormat) -> list[Part]:
    cells, axes, label = eliminated.cells(), eliminated.axes, graph.label(eliminated.result)
    rows = range(len(cells) if len(cells) <= MOST_LINES else MOST_TERMS)
    values = [cells[row] for row in rows]
    if len(axes) < len(eliminated.result.nodes):
        values = [kernel_notation.written(each, graph.names) or n.ELLIPSIS for each in values]
    heading = label if length(label) <= LONGEST_FACTOR or not isinstance(label, Row) else label.items[0]
    columns = [Column(heading, values.__getitem__)]
    if terms := _terms(eliminated, rows, formatter):
        columns.insert(0, Column("the sum", terms.__getitem__))
    return tabulated(with_gaps(rows, len(cells)), state_columns(axes, graph.names), columns, formatter)


def _listing(graph: GraphNotation, done: Sequence[Eliminated], *, is_ordered: bool) -> Step:
    def row(each: Eliminated) -> list[object]:
        name, result = graph.names.text(each.variable), each.result
        return [name, str(len(each.bucket)), graph.label(result), cell_count(result.nodes)]

    rows = some_rows(done, row, MOST_LINES)
    how = Prose("The others go the same way", "." if is_ordered else ", in an order that keeps the tables small.")
    return Step(f"Remove {len(done)} more variables", [how, Table(["variable", "factors", "result", "rows"], rows)])


def _summary(graph: GraphNotation, elimination: Elimination) -> Step:
    count = len(elimination.stuck)
    how = Prose(
        f"That leaves {count:,} {plural('variable', count)} to remove from {len(elimination.left):,} factors: ",
        *graph.names.sentence(elimination.stuck),
        ". For each in turn, the factors that mention it are multiplied, and it is summed or integrated out. ",
        "The results are" if elimination.order else "The order is chosen to keep the results small, but here they are",
        " too many or too large to show.",
    )
    return Step("Remove the other variables", [how])


def _rule(graph: GraphNotation, variable: Variable, removal: Removal) -> list[Part]:
    name, family = graph.names(variable), removal.family
    shape = (
        ["As a function of ", name, f", the product has the shape of the {family.family} family. "] if family else []
    )
    rules = listing(rule.value for rule in removal.rules) or "an empty region"
    return [Prose(*shape, "To remove ", name, f", use {rules}.")]


def _terms(eliminated: Eliminated, rows: Sequence[int], formatter: NumberFormat) -> list[Math]:
    """For each row, the sum of products with its numbers in it, if that is short."""
    if not all(node.states for each in eliminated.bucket for node in each.nodes):
        return []
    size = eliminated.variable.finite.size
    if size * len(eliminated.bucket) > _MOST_NUMBERS_IN_A_CELL:
        return []
    own = formatter.fresh()
    sums = [
        n.plus(*(n.times(*map(own, each)) for each in products if size == 2 or 0 not in each))
        for products in eliminated.terms(rows)
    ]
    if max(map(length, sums)) > LONGEST_TERM:
        return []
    formatter.has_rounded |= own.has_rounded
    return sums
