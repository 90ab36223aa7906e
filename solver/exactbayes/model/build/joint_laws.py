"""A key that names several variables, such as `A, B`, with their joint table or their joint density.

A table is factorised by the chain rule, in the order of the names. A density stays whole.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import product

from exactbayes.errors import InputError, listing, placed
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import ONE, ZERO, Const, Expr, apply, holds, ref, replace, targets
from exactbayes.language.formula.values import BOOLEAN, NUMBER, Progression, States, Value
from exactbayes.language.spec.sections import Law, Row
from exactbayes.model.build import weighted_cpds
from exactbayes.model.build.constants import required_constant
from exactbayes.model.build.declared_values import Ends, distinct_states, real_range
from exactbayes.model.build.definition_context import Declarations, DefinitionContext
from exactbayes.model.build.indexed_keys import member_names
from exactbayes.model.build.table_rows import ANY, ELSE, key_parts, row_number, unquoted
from exactbayes.model.cpds import CPD, Categorical, Check, Coupled, Switch, Weighted, categorical, open_checks
from exactbayes.model.domains import domain_of
from exactbayes.model.families import OWN, support
from exactbayes.model.joint_density import JointDensity
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable


def declare_members(key: Text, section: Law, declarations: Declarations) -> None:
    """Declare each member. The first that is needed defines them all."""
    names = member_names(key, section)
    build = cache(lambda: _members(names, section, declarations.context(str(key), key.span)))
    for place, name in enumerate(names):
        if not name.isidentifier():
            raise key.error(f"a joint law takes plain names, and `{name}` is not one")
        declarations.declare(str(name), partial(_member, build, place), key.span)


def _member(build: Callable[[], Sequence[Variable]], place: int, _: DefinitionContext) -> Expr:
    return ref(build()[place])


def _members(names: list[Text], section: Law, context: DefinitionContext) -> Sequence[Variable]:
    if extra := sorted(section.model_fields_set - ({"table"} if section.table else {"range", "density"})):
        cure = "a joint law is a `table`, or a `density` with a `range`"
        raise InputError(f"`{context.name}` cannot have {listing(f'`{each}`' for each in extra)}", cure=cure)
    if section.table:
        return _from_table(names, section.table, context)
    assert section.density is not None
    ranges = [each for each in section.range or () if isinstance(each, list)]
    if not len(ranges) == len(names) == len(section.range or ()):
        cause = f"the `range` of `{context.name}` must give two ends for each of the {len(names)} variables"
        raise InputError(cause, cure="write `range: [[0, 1], [0, inf]]`")
    return _from_density(names, ranges, section.density, context)


def _from_table(names: list[Text], table: Mapping[Text, Row], context: DefinitionContext) -> list[Variable]:
    rows = [_labels(key, len(names), context) for key in table]
    domains = [_states(column, name) for name, column in zip(names, zip(*rows, strict=True), strict=True)]
    chances: dict[tuple[Value, ...], Expr] = {}
    for (key, cell), labels in zip(table.items(), rows, strict=True):
        if not isinstance(cell, Text):
            raise key.error(f"the row `{key}` of a joint table must be one probability")
        if (values := tuple(map(States.match, domains, labels, names))) in chances:
            raise key.error(f"the row `{key}` is given twice")
        chances[values] = required_constant(weighted_cpds.number(cell, context), cell)
    numbers = States(Progression.between(1, len(chances)), NUMBER)
    checks = categorical(numbers, list(chances.values()), context.name, summing_to_one=True).checks
    members: list[Variable] = []
    for name, states in zip(names, domains, strict=True):
        cpd = (
            _conditional(chances, members, states) if members else _rows(chances, 0, states)[()]._replace(checks=checks)
        )
        members.append(context.factory.define(str(name), cpd, context.span, states=states))
    return members


def _labels(key: Text, count: int, context: DefinitionContext) -> list[Text]:
    parts = key_parts(key)
    if len(parts) != count or ANY in parts:
        cure = f"rows that are left out are 0, and there is no `{ANY}` or `{ELSE}`"
        raise key.error(f"the row `{key}` must name a state for each of `{context.name}`", cure)
    return list(map(unquoted, parts))


def _states(column: Sequence[Text], name: str) -> States:
    if {label.lower() for label in column} <= {"true", "false"}:
        return BOOLEAN
    return distinct_states(list(dict.fromkeys(column)), name)


def _rows(
    chances: Mapping[tuple[Value, ...], Expr], place: int, states: States
) -> dict[tuple[Value, ...], Categorical]:
    """The CPD of the variable at `place`, for each state of those before it that has some probability."""
    terms: dict[tuple[Value, ...], dict[Value, list[Expr]]] = {}
    for values, chance in chances.items():
        if chance != ZERO:
            terms.setdefault(values[:place], {}).setdefault(values[place], []).append(chance)
    return {
        before: Categorical(states, tuple(apply(op.ADD, *by_state.get(value, ())) for value in states.values))
        for before, by_state in terms.items()
    }


def _conditional(chances: Mapping[tuple[Value, ...], Expr], parents: Sequence[Variable], states: States) -> CPD:
    """Where the parents' states cannot occur, any law will do."""
    selector = row_number(parents)
    rows = _rows(chances, len(parents), states)
    uniform = Categorical(states, (ONE,) * states.size)
    return Switch(selector, tuple(rows.get(before, uniform) for before in product(*(p.finite.values for p in parents))))


def _from_density(
    names: list[Text], ranges: list[list[Text]], density: Text, context: DefinitionContext
) -> Sequence[Variable]:
    joint = JointDensity()
    tests = []
    spans = []
    for place, (name, written) in enumerate(zip(names, ranges, strict=True)):
        ends = real_range(written, context)
        _require_own(ends, joint, written[0])
        domain = domain_of(Weighted(ONE, None, *ends), StateGrid(targets(ends)), str(name))
        member = Variable(str(name), Coupled(None, joint, place, ()), (), domain, context.span)
        joint.members += (member,)
        context.bound[str(name)] = ref(member)
        tests.append(replace(support(*ends), {OWN: ref(member)}))
        spans.append(ends)
    joint.weight = weighted_cpds.number(density, context)
    joint.support = holds(op.AND, *tests)
    _require_own(joint.weight, joint, density)
    with placed(density.span):
        open_checks(_probed(joint, spans), f"`{context.name}` has a bad law")
    context.names.has_joint_density = True
    return joint.members


def _require_own(formulas: object, joint: JointDensity, text: Text) -> None:
    if others := [each.name for each in targets(formulas) if each not in joint.members]:
        cure = "give each variable its own law, given those before it"
        raise text.error(f"a joint density cannot depend on the variable `{others[0]}`", cure)


def _probed(joint: JointDensity, spans: Sequence[Ends]) -> list[Check]:
    """That the density is not negative at the points of a lattice (Korobov, 1959)."""
    checks = []
    for step in range(1, weighted_cpds.PROBE_STEPS):
        point: dict[Variable, Expr] = {}
        for place, (member, ends) in enumerate(zip(joint.members, spans, strict=True)):
            point[member] = replace(weighted_cpds.probe(ends, step * 13**place % weighted_cpds.PROBE_STEPS), point)
        test = holds(op.OR, holds(op.NOT, joint.support), holds(op.AT_MOST, Const(0), joint.weight))
        checks.append(Check(replace(test, point), "the density must not be negative"))
    return checks
