"""Closing the cycles of a model.

While a model is built, a placeholder takes the place of each variable that is met inside its own definition. Afterwards
each cycle becomes a system of Horn clauses over the causes outside it, and all that depends on it is made again.
"""

from collections.abc import Iterable, Mapping, Sequence

from exactbayes.algebra.graphs import strong_components
from exactbayes.errors import InputError, LimitError, listing
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.parser import parse
from exactbayes.language.formula.tree import (
    FALSE,
    ONE,
    Apply,
    Const,
    Expr,
    Ref,
    holds,
    rational,
    ref,
    replace,
    subtract,
    targets,
)
from exactbayes.language.formula.values import BOOLEAN, TRUTH
from exactbayes.language.spec.sections import AnyLaw, Law
from exactbayes.model.build.cpd_formulas import DRAWS
from exactbayes.model.cpds import Coupled, Deterministic, Gate, Parametric
from exactbayes.model.cycle import Clause, Cycle
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.families import FAMILIES
from exactbayes.model.namespace import CYCLES_ALLOWED, Namespace
from exactbayes.model.twin_network import copied
from exactbayes.model.variable import Variable, ancestors


def may_be_monotone(section: AnyLaw) -> bool:
    """Whether a law has the outward form of one that can lie on a cycle."""
    if isinstance(section, Law):
        return section.noisy_or is not None
    return isinstance(section, Text) and _is_connective(parse(section, DRAWS))


def _is_connective(node: syntax.Syntax) -> bool:
    if isinstance(node, syntax.Infix):
        return node.operators[0] in ("and", "or")
    if isinstance(node, syntax.Invocation):
        return node.name in ("any", "all")
    if isinstance(node, syntax.IfElse):
        return _is_connective(node.then) or _is_connective(node.otherwise)
    return isinstance(node, syntax.Word | syntax.Subscript)


def close_cycles(names: Namespace, factory: VariableFactory) -> None:
    """Put variables that need no placeholder in the place of all that depend on one."""
    meant: dict[Variable, Variable] = {}
    for name, placeholder in names.placeholders.items():
        if (built := names.built(name)) is None:
            return
        if type(built) is not Ref or built.type != TRUTH:
            raise InputError(f"`{name}` depends on itself, and is not true or false", placeholder.span, CYCLES_ALLOWED)
        meant[placeholder] = built.target
    variables = ancestors([*names.targets(), *factory.faulty])
    graph = {each: [meant[each]] if each in meant else each.parents for each in variables}
    new: dict[Variable, Variable] = {}
    faulty = dict(zip(factory.faulty, factory.faulty, strict=True))
    for component in strong_components(graph):
        if len(component) > 1:
            new |= _ClauseWriter(component, meant, new, factory).members()
        for each in component:
            if (each not in new or each.faults) and any(parent in new for parent in each.parents):
                # The law of a member is still checked, in a copy that nothing depends on.
                faulty[each] = copied(each, new)
                new.setdefault(each, faulty[each])
    chain_inputs = [*names.endless.chain.starts, *names.endless.chain.outside] if names.endless else []
    if any(each in new for each in chain_inputs) or any(isinstance(each.cpd, Coupled) for each in new):
        raise LimitError("an endless chain cannot depend on a cycle", cure="give the index of the chain an end")
    factory.faulty[:] = [faulty.get(each, each) for each in factory.faulty]
    names.rebind({old: ref(each) for old, each in new.items()})


class _ClauseWriter:
    """Writes the laws of one strongly connected component as Horn clauses."""

    def __init__(
        self,
        component: Sequence[Variable],
        meant: Mapping[Variable, Variable],
        new: Mapping[Variable, Variable],
        factory: VariableFactory,
    ) -> None:
        self._inside = set(component)
        self._meant = meant
        self._new = new
        self._factory = factory
        named = [each for each in component if not each.hidden and each not in meant]
        self._named = sorted(named, key=lambda each: (len(each.name), each.name))
        self._atoms = {each: atom for atom, each in enumerate(self._named)}
        self._atom_count = len(self._named)
        self._causes: dict[Ref, int] = {}
        self._clauses: list[Clause] = []
        self._owner = self._named[0]

    def members(self) -> dict[Variable, Variable]:
        """The new variable for each named one, and for each placeholder."""
        for atom, variable in enumerate(self._named):
            self._owner = variable
            self._derive(atom, self._formula(variable))
        if all(clause.body and not clause.causes for clause in self._clauses):
            raise self._refusal("with no outside cause")
        cycle = Cycle(tuple(each.name for each in self._named), tuple(self._clauses))
        causes = tuple(self._causes)
        found = {
            old: Variable(old.name, Coupled(old.finite, cycle, atom, causes), targets(causes), old.finite, old.span)
            for old, atom in self._atoms.items()
        }
        return found | {placeholder: found[old] for placeholder, old in self._meant.items() if old in found}

    def _formula(self, variable: Variable) -> Expr:
        cpd = variable.cpd
        if variable.type != TRUTH:
            raise self._refusal("through a number")
        if isinstance(cpd, Deterministic):
            return cpd.value
        if isinstance(cpd, Parametric) and cpd.family.kind == "truth" and cpd.arguments[0].type == TRUTH:
            return cpd.arguments[0]
        if isinstance(cpd, Gate) and cpd.levels == (False, True):
            return holds(op.OR, *[holds(op.AND, event, self._coin(at_most[0])) for event, at_most in cpd.causes])
        raise self._refusal("through a chance or a table")

    def _coin(self, failure: Expr) -> Expr:
        """Whether one link of a noisy-OR works. The gate's own checks cover its chance."""
        if self._is_inside(failure):
            raise self._refusal("through a chance")
        cpd = Parametric(FAMILIES["Bernoulli"], (self._outside(subtract(ONE, failure)),))
        return ref(self._factory.define(self._owner.name, cpd, self._owner.span, states=BOOLEAN, hidden=True))

    def _derive(self, head: int, formula: Expr) -> None:
        for way in self._operands(op.OR, formula):
            parts = list(self._operands(op.AND, way))
            if any(type(part) is Const and rational(part) == 0 for part in parts):
                continue
            body = {self._atom(part): None for part in parts if self._is_inside(part)}
            causes = {self._cause(part): None for part in parts if not self._is_inside(part) and rational(part) is None}
            self._clauses.append(Clause(head, tuple(body), tuple(causes)))

    def _operands(self, operation: op.Operation, formula: Expr) -> Iterable[Expr]:
        """The parts that a connective joins, however they are nested."""
        pending = [formula]
        while pending:
            part = self._opened(pending.pop())
            if type(part) is Apply and part.operation is operation and (operation is op.AND or self._is_inside(part)):
                pending += part.operands[::-1]
            else:
                yield part

    def _opened(self, part: Expr) -> Expr:
        """The same event with the formula of a hidden variable for its name, and connectives for an `if`."""
        while type(part) is Ref and part.target.hidden and part.target in self._inside:
            part = self._formula(part.target)
        if type(part) is Apply and part.operation is op.IF and self._is_inside(part):
            test, then, otherwise = part.operands
            if otherwise == FALSE:
                return holds(op.AND, test, then)
            if rational(then) == 1:
                return holds(op.OR, test, otherwise)
            if rational(otherwise) == 1:
                return holds(op.OR, holds(op.NOT, test), then)
            return holds(op.OR, holds(op.AND, test, then), holds(op.AND, holds(op.NOT, test), otherwise))
        if type(part) is Apply and part.operation is op.EQUAL and part.operands[0].type == TRUTH:
            return self._opened(part.operands[0]) if rational(part.operands[1]) == 1 else part
        return part

    def _atom(self, part: Expr) -> int:
        if type(part) is Ref:
            return self._atoms[self._meant.get(part.target, part.target)]
        assert type(part) is Apply
        if part.operation is not op.OR:
            raise self._refusal("through `not`" if part.operation is op.NOT else "through a number or a comparison")
        atom = self._atom_count
        self._atom_count += 1
        self._derive(atom, part)
        return atom

    def _cause(self, part: Expr) -> int:
        event = self._outside(part)
        cause = event if type(event) is Ref else self._factory.hidden(event, self._owner.name, self._owner.span)
        return self._causes.setdefault(cause, len(self._causes))

    def _outside(self, part: Expr) -> Expr:
        return replace(part, {old: ref(self._new[old]) for old in targets(part) if old in self._new})

    def _is_inside(self, part: Expr) -> bool:
        return not self._inside.isdisjoint(targets(part))

    def _refusal(self, how: str) -> InputError:
        names = listing(f"`{each.name}`" for each in self._named)
        cause = f"`{self._owner.name}` depends on itself {how}: the cycle holds {names}"
        return InputError(cause, self._owner.span, CYCLES_ALLOWED)
