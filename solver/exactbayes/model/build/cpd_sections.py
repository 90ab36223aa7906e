"""Reading an entry of `variables` as a CPD, whether it is a formula, a table, weights, a density or a gate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from exactbayes.errors import InputError, Mistakes, listing, placed
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import ZERO, Const, Expr, holds
from exactbayes.language.formula.values import NUMBER, STATE, TRUTH, States
from exactbayes.language.spec import sections
from exactbayes.language.spec.sections import AnyLaw, Law
from exactbayes.model.build import weighted_cpds
from exactbayes.model.build.cpd_formulas import formula_cpd, has_draw
from exactbayes.model.build.declared_values import Ends, declared_values, real_range
from exactbayes.model.build.definition_context import ChainRule, DefinitionContext
from exactbayes.model.build.table_rows import given_parents, plain_table, row_selector
from exactbayes.model.cpds import (
    CPD,
    Categorical,
    Check,
    Deterministic,
    Leaf,
    Switch,
    Weighted,
    categorical,
    open_checks,
    parametric,
    parents_of,
    places_of,
    with_leaves,
)
from exactbayes.model.domains import domain_of
from exactbayes.model.families import FAMILIES
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable

_COMPANIONS = {
    "table": ("given", "values"),
    "chance": ("given", "values"),
    "noisy_or": ("values",),
    "noisy_max": ("values",),
    "density": ("range", "given"),
    "weight": ("values", "given"),
    "formula": ("values", "given"),
    "values": (),
}
"""Each key that states a CPD, and the keys that may stand beside it."""
_NEEDED = {"table": "given", "chance": "given", "density": "range", "formula": "values"}


def define(node: sections.Row, context: DefinitionContext) -> Expr:
    """The variable, or list of them, that a node of the spec defines."""
    if isinstance(node, sections.Law) and node.values is not None:
        values = declared_values(node.values, context)
        if isinstance(values, States):
            context = replace(context, declared=values)
    cpd = (isinstance(node, sections.Law) and plain_table(node, context)) or read_cpd(node, context)
    if not (isinstance(node, Text) and isinstance(cpd, Deterministic) and type(cpd.value) is Const):
        return context.define(cpd)
    # An element may start a chain at a number, and a constant test may have chosen one.
    if cpd.value.type == NUMBER and "[" not in context.name and " if " not in node:
        cure = f"for a chance write `Bernoulli({node})`; a fixed number goes under `constants`"
        raise node.error(f"the variable `{context.name}` is a bare number", cure)
    if cpd.value.type.depth:
        cure = f"for equally likely values write `{{values: {node}}}`; a fixed list goes under `constants`"
        raise node.error(f"the variable `{context.name}` is a bare list", cure)
    return context.define(cpd)


def read_cpd(node: sections.Row, context: DefinitionContext, *, in_row: bool = False) -> Any:
    """The CPD that a node states. All its values are among the declared ones."""
    if isinstance(node, Text):
        return _within_declared(formula_cpd(node, context, may_be_a_state=in_row), context)
    if not isinstance(node, sections.Law):
        return weighted_cpds.listed_cpd(node, context.declared, context, summing_to_one=True)
    main = _main_key(node, context)
    if node.given and main in ("table", "chance"):
        parents = given_parents(node.given, context)
        return table_cpd(parents, node.table or node.chance or {}, context, of_chances=main == "chance")
    if in_row and main.startswith("noisy"):
        raise InputError(f"a gate cannot be a row of `{context.name}`", cure="make it a variable of its own")
    if node.noisy_or:
        from exactbayes.model.build.noisy_gates import noisy_or

        return noisy_or(node.noisy_or, context)
    if node.noisy_max:
        from exactbayes.model.build.noisy_gates import noisy_max

        return noisy_max(node.noisy_max, context)
    if node.formula is not None:
        if context.declared is None:
            raise node.formula.error(f"beside a `formula`, the `values` of `{context.name}` must be a fixed list")
        return read_cpd(node.formula, context)
    if node.density is not None:
        with placed(node.density.span):
            density = weighted_cpds.own_formula(node.density, None, context)
            return _within_declared(
                weighted_cpds.weighted_cpd(density, real_range(node.range or [], context), context), context
            )
    if node.values is None or (context.declared and not in_row):
        return _weighted(node.weight, context.declared, context)
    return _within_declared(_weighted(node.weight, declared_values(node.values, context), context), context)


def _weighted(weight: sections.Chances | None, values: States | Ends | None, context: DefinitionContext) -> Leaf:
    states = values if isinstance(values, States) else None
    if isinstance(weight, list | dict):
        if isinstance(values, Ends):
            raise InputError(f"`{context.name}` has no fixed list of values, so its `weight` must be a formula")
        return weighted_cpds.listed_cpd(weight, states, context, summing_to_one=False)
    with placed(None if weight is None else weight.span):
        if values is None:
            raise InputError(f"a formula for the `weight` of `{context.name}` needs its `values`")
        if weight is None:
            return weighted_cpds.equally_likely(values, context)
        return weighted_cpds.weighted_cpd(weighted_cpds.own_formula(weight, states, context), values, context)


def _main_key(node: sections.Law, context: DefinitionContext) -> str:
    present = [key for key in sections.Law.model_fields if getattr(node, key) is not None]
    main = next((key for key in _COMPANIONS if key in present), None)
    if main is None or (main == "values" and "given" in present):
        wanted = {"given": "`table` or `chance`", "range": "`density`"}.get(present[-1] if present else "", "a law")
        raise InputError(
            f"`{context.name}` needs {wanted}",
            cure="a text with `words` is a variable of its own" if node.words else None,
        )
    if extra := [f"`{key}`" for key in present if key != main and key not in _COMPANIONS[main]]:
        cure = "states that are named like a key are declared under `values`, with their chances under `weight`"
        if extra == ["`given`"]:
            cure = "remove `given`: the causes of a gate are its parents"
        raise InputError(f"in the law of `{context.name}`, {listing(extra)} cannot stand beside `{main}`", cure=cure)
    if main in _NEEDED and not getattr(node, _NEEDED[main]):
        raise InputError(f"the `{main}` of `{context.name}` needs `{_NEEDED[main]}` beside it")
    return main


def table_cpd(
    parents: list[Variable], rows: Mapping[Text, sections.Row], context: DefinitionContext, *, of_chances: bool = False
) -> Switch:
    """A CPD for each row."""
    if of_chances and context.declared and context.declared.type != TRUTH:
        cure = "for other values use `table`"
        raise InputError(f"`{context.name}` has a table of `chance`, so it is true or false", cure=cure)
    mistakes = Mistakes()
    cpds = list[Any]()
    selector: Expr = ZERO
    with mistakes.gather():
        selector = row_selector(parents, rows, context)
    for number, (key, row) in enumerate(rows.items()):
        with mistakes.gather(row.span if isinstance(row, Text) else key.span):
            if of_chances and isinstance(row, Text):
                if has_draw(row):
                    raise row.error("a row of `chance` is a probability", "write the number alone, or use `table`")
                cpds.append(parametric(FAMILIES["Bernoulli"], [weighted_cpds.number(row, context)], context.name))
            elif isinstance(row, dict) and cpds and _respells(row, cpds[0]):
                cpds.append(weighted_cpds.listed_cpd(row, cpds[0].states, context, summing_to_one=True))
            elif isinstance(row, list | dict):
                cpds.append(read_cpd(row, context))
            else:
                cpds.append(read_cpd(row, context.under(holds(op.EQUAL, selector, Const(number))), in_row=True))
    mistakes.raise_any()
    if context.declared is None:
        _require_same_states(dict(zip(rows, cpds, strict=True)), context.name)
    return Switch(selector, tuple(cpds))


def _respells(row: Mapping[Text, Text], first: CPD) -> bool:
    """Whether a row names just the states of the first, perhaps in another letter case."""
    if not isinstance(first, Categorical) or len(row) != first.states.size:
        return False
    places = set(places_of(row, first.states))
    return len(places) == len(row) and -1 not in places


def _require_same_states(rows: Mapping[Text, CPD], name: str) -> None:
    """Without declared values, a misspelt state in one row would become a new state."""
    first_key, first = next(
        ((key, cpd.states) for key, cpd in rows.items() if isinstance(cpd, Categorical)), ("", None)
    )
    if first is None:
        return
    cure = "mend the spelling, or declare the states under `values`; a row may then leave some out"
    for key, cpd in rows.items():
        if isinstance(cpd, Categorical) and cpd.states is not first:
            new, left_out = _missing(cpd.states, first), _missing(first, cpd.states)
        elif isinstance(cpd, Deterministic) and type(cpd.value) is Const and cpd.value.type == STATE:
            new, left_out = _missing(States([cpd.value.value], STATE), first), ""
        elif isinstance(cpd, Weighted) and cpd.states is not None and cpd.states.type == STATE:
            new, left_out = _missing(cpd.states, first), ""
        else:
            continue
        if new or left_out:
            said = f"names {new}, which the row `{first_key}` does not" if new else f"leaves out {left_out}"
            raise key.error(f"the row `{key}` of `{name}` {said}", cure)


def _missing(states: States, other: States) -> str:
    return listing(f"`{states.label(value)}`" for value in states.values if other.position(value) is None)


def _within_declared(cpd: Any, context: DefinitionContext) -> Any:
    """The CPD, with checks that it gives only declared values. A list stands for their probabilities."""
    declared = context.declared
    if declared is None:
        return cpd
    subject = f"`{context.name}` has a bad law"
    words = "its value must be among its `values`"

    def checked(leaf: Any) -> Any:
        if isinstance(leaf, Deterministic) and leaf.value.type.depth:
            return categorical(
                declared, weighted_cpds.in_order(leaf.value, declared, context), context.name, summing_to_one=True
            )
        if isinstance(leaf, Deterministic) and (leaf.value.type == STATE) == (declared.type == STATE):
            member = holds(op.MEMBER, leaf.value, Const(declared.values))
            return leaf._replace(checks=open_checks([Check(member, words)], subject))
        domain = None if isinstance(leaf, ChainRule) else domain_of(leaf, StateGrid(parents_of(leaf)), context.name)
        if not isinstance(domain, States) or -1 in declared.positions(domain.values):
            raise InputError(f"{subject}: {words}")
        return leaf

    return with_leaves(cpd, checked)


def define_start(section: AnyLaw, later: AnyLaw, later_indices: dict[str, Expr], context: DefinitionContext) -> Expr:
    """One element of an indexed variable. `later` is the CPD of many others, the first with `later_indices`."""
    if isinstance(section, Law):
        return define(section, context)
    states = _states_of(later, replace(context, bound=later_indices))
    named = [section] if isinstance(section, Text) else section
    fits = states is not None and -1 not in places_of(named, states)
    return define(section, replace(context, declared=states) if fits else context)


def _states_of(section: AnyLaw, context: DefinitionContext) -> States | None:
    if isinstance(section, Law) and section.values is not None:
        values = declared_values(section.values, context)
        return values if isinstance(values, States) else None
    return States.spelt(tuple(names)) if (names := _named_states(section)) else None


def _named_states(section: AnyLaw) -> Sequence[Text]:
    """The states in a mapping of probabilities, or in the first row of a table that is one."""
    rows = (section.table or {}).values() if isinstance(section, Law) else [section]
    return next((list(row) for row in rows if isinstance(row, dict)), [])
