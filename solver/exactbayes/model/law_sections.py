"""Any law of a spec, whichever way it is written."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exactbayes.errors import InputError, Mistakes, listing
from exactbayes.families import FAMILIES
from exactbayes.formula import operations as op
from exactbayes.formula.text import Text
from exactbayes.formula.tree import Const, Expr, holds, ref, targets
from exactbayes.formula.values import NUMBER, STATE, TRUTH, States
from exactbayes.model import gates, weights
from exactbayes.model.domains import domain_of
from exactbayes.model.grid import Grid
from exactbayes.model.law_formulas import formula_law
from exactbayes.model.laws import (
    Branches,
    Chance,
    Check,
    Gate,
    Listed,
    Point,
    Weighted,
    chance,
    open_checks,
    with_leaves,
)
from exactbayes.model.owner import Owner
from exactbayes.model.rows import given_parents, row_selector
from exactbayes.model.variable import Variable
from exactbayes.spec import models

_COMPANIONS = {
    "table": ("given", "values"),
    "chance": ("given", "values"),
    "noisy_or": ("values",),
    "noisy_max": ("values",),
    "density": ("range", "given"),
    "weight": ("values", "given"),
    "values": (),
}
"""Each key that states a law, and the keys that may stand beside it."""
_NEEDED = {"table": "given", "chance": "given", "density": "range"}


def define(node: models.Row, owner: Owner) -> Expr:
    """The variable, or list of them, that a node of the spec defines."""
    if isinstance(node, models.Law) and node.values is not None:
        values = weights.declared_values(node.values, owner)
        owner = replace(owner, declared=values if isinstance(values, States) else None)
    law = read_law(node, owner)
    if isinstance(law, Point) and type(law.value) is Const and law.value.sort == NUMBER and not owner.bound:
        cure = f"for a chance write `Bernoulli({node})`; a fixed number goes under `constants`"
        if isinstance(node, Text) and " if " not in node:
            raise node.error(f"the variable `{owner.name}` is a bare number", cure)
    return owner.define(law)


def read_law(node: models.Row, owner: Owner, *, in_row: bool = False) -> Any:
    """The law that a node states. All its values are among the owner's declared ones."""
    if isinstance(node, Text):
        law = formula_law(node, owner, may_be_a_state=in_row)
        return with_leaves(law, lambda leaf: _within_declared(leaf, owner)) if owner.declared else law
    if not isinstance(node, models.Law):
        return weights.listed_law(node, owner.declared, owner, summing_to_one=True)
    key = _main_key(node, owner)
    if key == "table" or key == "chance":
        return table_law(
            given_parents(node.given or [], owner), node.table or node.chance or {}, owner, key == "chance"
        )
    if node.noisy_or or node.noisy_max:
        if in_row:
            raise InputError(
                f"a gate cannot be a row of the table of `{owner.name}`", cure="make it a variable of its own"
            )
        return gates.noisy_or(node.noisy_or, owner) if node.noisy_or else gates.noisy_max(node.noisy_max, owner)  # type: ignore[arg-type]
    if node.density is not None:
        density = weights.own_formula(node.density, None, owner)
        return weights.weighted_law(density, weights.real_ends(node.range or [], owner), owner, whole=False)
    values = (
        owner.declared
        if node.values is None or (not in_row and owner.declared)
        else weights.declared_values(node.values, owner)
    )
    if in_row and owner.declared and node.values is not None:
        return _within_declared(_weighted(node, values, replace(owner, declared=None)), owner)
    return _weighted(node, values, owner)


def _weighted(node: models.Law, values: States | weights.Ends | None, owner: Owner) -> Any:
    states = values if isinstance(values, States) else None
    if node.weight is not None and not isinstance(node.weight, Text):
        if values is not None and states is None:
            raise InputError(f"`{owner.name}` has no fixed list of values, so its `weight` must be a formula")
        return weights.listed_law(node.weight, states, owner, summing_to_one=False)
    if values is None:
        raise InputError(
            f"a formula for the `weight` of `{owner.name}` needs its `values`", getattr(node.weight, "span", None)
        )
    if node.weight is None:
        return weights.equally_likely(values, owner)
    try:
        return weights.weighted_law(weights.own_formula(node.weight, states, owner), values, owner)
    except InputError as error:
        raise error.at(node.weight.span) from None


def _main_key(node: models.Law, owner: Owner) -> str:
    present = [key for key in models.Law.model_fields if getattr(node, key) is not None]
    main = next((key for key in _COMPANIONS if key in present), None)
    if main is None or (main == "values" and "given" in present):
        wanted = {"given": "`table` or `chance`", "range": "`density`"}.get(present[-1] if present else "", "a law")
        raise InputError(
            f"`{owner.name}` needs {wanted}",
            cure="a text with `words` is a variable of its own" if node.words else None,
        )
    if extra := [f"`{key}`" for key in present if key != main and key not in _COMPANIONS[main]]:
        cure = "states that are named like a key are declared under `values`, with their chances under `weight`"
        raise InputError(f"in the law of `{owner.name}`, {listing(extra)} cannot stand beside `{main}`", cure=cure)
    if main in _NEEDED and not getattr(node, _NEEDED[main]):
        raise InputError(f"the `{main}` of `{owner.name}` needs `{_NEEDED[main]}` beside it")
    return main


def table_law(
    parents: list[Variable], rows: Mapping[Text, models.Row], owner: Owner, of_chances: bool = False
) -> Branches:
    """A law for each row. Without declared values, all rows that name states must name the same ones."""
    mistakes, laws = Mistakes(), []
    selector: Expr = ref(parents[0])
    with mistakes.gather():
        selector = row_selector(parents, rows, owner)
    if of_chances and owner.declared and owner.declared.sort != TRUTH:
        raise InputError(
            f"`{owner.name}` has a table of `chance`, so it is true or false", cure="for other values use `table`"
        )
    for number, (key, row) in enumerate(rows.items()):
        with mistakes.gather(row.span if isinstance(row, Text) else key.span):
            inside = owner.under(holds(op.EQUAL, selector, Const(number)))
            if of_chances:
                laws.append(chance(FAMILIES["Bernoulli"], [weights.number(row, inside)], owner.name))  # type: ignore[arg-type]
            else:
                laws.append(read_law(row, inside, in_row=True))
    mistakes.raise_any()
    if owner.declared is None:
        _require_same_states(laws, rows, owner)
    return Branches(selector, tuple(laws))


def _require_same_states(laws: list[Any], rows: Mapping[Text, models.Row], owner: Owner) -> None:
    listing_rows = [(key, law.states) for key, law in zip(rows, laws, strict=True) if isinstance(law, Listed)]
    if not listing_rows:
        return
    first_key, first = listing_rows[0]
    cure = "mend the spelling, or declare the states under `values`; a row may then leave some out"
    for key, law in zip(rows, laws, strict=True):
        if isinstance(law, Listed) and law.states is not first and set(law.states.values) != set(first.values):
            ours, theirs = (
                [f"`{a.label(value)}`" for value in a.values if b.position(value) is None]
                for a, b in ((law.states, first), (first, law.states))
            )
            said = (
                f"names {listing(ours)}, which the row `{first_key}` does not"
                if ours
                else f"leaves out {listing(theirs)}"
            )
            raise key.error(f"the row `{key}` of `{owner.name}` {said}", cure)
        if (
            isinstance(law, Point)
            and type(law.value) is Const
            and law.value.sort == STATE
            and law.value.value not in first.values
        ):
            raise key.error(
                f"the row `{key}` of `{owner.name}` names `{law.value.value}`, which the row `{first_key}` does not",
                cure,
            )


def _within_declared(leaf: Any, owner: Owner) -> Any:
    declared = owner.declared
    assert declared is not None
    words = "its value must be among its `values`"
    if isinstance(leaf, Point):
        if (leaf.value.sort == STATE) != (declared.sort == STATE):
            raise InputError(f"`{owner.name}` has a bad law: {words}")
        member = holds(op.MEMBER, leaf.value, Const(declared.values))
        return leaf._replace(checks=open_checks([Check(member, words)], f"`{owner.name}` has a bad law"))
    if isinstance(leaf, Chance | Listed | Weighted | Gate):
        parents = [target for target in targets(leaf) if isinstance(target, Variable)]
        domain = domain_of(leaf, Grid(parents), owner.name)
        if not isinstance(domain, States) or -1 in declared.positions(domain.values):
            raise InputError(f"`{owner.name}` has a bad law: {words}")
    return leaf
