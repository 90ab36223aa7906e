"""The symbol table of a model. Each name is built when first needed, so names may be written in any order."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.errors import InputError, LimitError, Mistakes, Span, suggest
from exactbayes.language.formula.reader import Indexed
from exactbayes.language.formula.tree import Expr, Target, ref, replace, targets
from exactbayes.language.formula.values import BOOLEAN, STATE, Value, value_text
from exactbayes.language.spec.sections import AnyLaw, Nested
from exactbayes.model.cpds import Unspecified
from exactbayes.model.variable import Variable

if TYPE_CHECKING:
    from exactbayes.model.build.endless_keys import EndlessKeys

CYCLES_ALLOWED = (
    "a cycle can run only through `and`, `or`, `any`, `all` and `noisy_or`; "
    "remove one of its links, or for a process in time use an indexed variable"
)

_MOST_NESTED_BUILDS = 8


class ReportedError(InputError):
    """A name cannot be used because of a mistake that has been reported already."""

    def __init__(self) -> None:
        super().__init__("")
        self.mistakes = ()


class _TooDeepError(Exception):
    """Unwinds the stack, so that a long chain is built from its far end without recursion."""


class Namespace:
    """The `Scope` of a model's names. An element of an indexed variable is built under a name such as `rain[3]`.

    `lists` holds list constants and data columns as they were typed, for observations to read as states. `learned` has
    the learned columns by their folded names. Under those they are not `in` this, so that they hide no state.
    A variable that is met inside its own definition gets one of `placeholders`, if all on that cycle `may_cycle`.
    `laws` has each variable's law as it was written, with the values of its indices.
    """

    def __init__(self, mistakes: Mistakes) -> None:
        self.lists: dict[str, Callable[[], list[Nested]]] = {}
        self.constant_states: set[str] = set()
        self.mappings: set[str] = set()
        self.lists_of_draws: set[str] = set()
        self.laws: dict[str, tuple[AnyLaw, dict[str, Expr]]] = {}
        self.has_joint_density = False
        self.used: set[str] = set()
        self.texts: set[str] = set()
        self.variables: set[str] = set()
        self.learned: dict[str, str] = {}
        self.placeholders: dict[str, Variable] = {}
        self.may_cycle: Callable[[str], bool] = lambda _: False
        self.endless: EndlessKeys | None = None
        self._mistakes = mistakes
        self._recipes: dict[str, tuple[Callable[[], Expr], Span | None]] = {}
        self._indices: dict[str, list[Any]] = {}
        self._written: dict[str, Span | None] = {}
        self._columns: dict[str, str | None] = {}
        self._built: dict[str, Expr | None] = {}
        self._building: dict[str, None] = {}
        self._faulty_keys: set[Span | None] = set()
        self._depth = 0
        self._unvetted: list[tuple[str, str, str, Span | None]] | None = []

    def declare(self, name: str, recipe: Callable[[], Expr], span: Span | None, index: tuple[Value, ...] = ()) -> str:
        """Add a name, or an element of an indexed one, and return its full name."""
        if self.column_named(name) == name and name not in self._written:
            self._built.pop(name, None)
            self._recipes.pop(name, None)
        self._written.setdefault(name, span)
        for position in index:
            self._refuse_taken(name, name in self._recipes, span)
            indices = self._indices.setdefault(name, [])
            if indices and isinstance(indices[0], str) != isinstance(position, str):
                raise InputError(
                    f"the indices of `{name}` mix names with numbers", span, "use one kind for all of them"
                )
            if isinstance(position, str):
                self.constant_states.add(position)
            name = f"{name}[{value_text(position)}]"
            if name not in self._indices and name not in self._recipes:
                indices.append(position)
        self._refuse_taken(name, name in self._recipes or name in self._indices, span)
        self._recipes[name] = recipe, span
        return name

    def declare_column(self, name: str, recipe: Callable[[], Expr]) -> None:
        """Add a data column. It gives way to any other name, and also answers to its name in another letter case."""
        self._recipes[name] = recipe, None
        self._columns[name.casefold()] = None if name.casefold() in self._columns else name

    def declare_endless(self, name: str, first: int, span: Span | None) -> None:
        """Add an indexed name whose elements from `first` on are the steps of an endless chain."""
        self._refuse_taken(name, name in self._recipes or max(self._indices.get(name, [first - 1])) >= first, span)
        self._written.setdefault(name, span)
        self._indices.setdefault(name, []).append(first)

    def declare_broken(self, name: str) -> None:
        self._written.setdefault(name, None)
        self._built[name] = None

    def column_named(self, name: str) -> str | None:
        return self._columns.get(name.casefold()) if self._columns else None

    def _refuse_taken(self, name: str, taken: bool, span: Span | None) -> None:
        if taken:
            first = self._recipes[name][1] if name in self._recipes else self._written.get(name)
            where = f" on line {first.line}" if first and first.line else ""
            raise InputError(f"`{name}` is defined twice", span, f"rename this or the one{where or ' before it'}")

    def __contains__(self, name: str) -> bool:
        return name in self._written or name in self._recipes or name in self.texts or bool(self.column_named(name))

    def is_indexed(self, name: str) -> bool:
        return name in self._indices

    def answers_to(self, name: str) -> bool:
        return name in self or name.casefold() in self.learned

    def get(self, name: str) -> Expr | Indexed | None:
        return self[name] if self.__contains__(name) else None

    def keys(self) -> Iterable[str]:
        return [*self._written, *filter(None, self._columns.values()), *sorted(self.texts)]

    def __getitem__(self, name: str) -> Expr | Indexed:
        self.used.add(name)
        if (built := self._built.get(name)) is not None:
            return built
        if name in self._built:
            raise ReportedError
        if name in self._indices:
            is_endless = self.endless is not None and name in self.endless
            is_mapping = name.partition("[")[0] in self.mappings
            return Indexed(name, self._indices[name], lambda index: self._element(name, index), is_endless, is_mapping)
        if name in self.texts:
            raise InputError(f"`{name}` is a text, which can only be given", cure=f"write `| {name} = 'some words'`")
        if name not in self._recipes:
            return self[self.column_named(name) or self.learned[name.casefold()]]
        if name in self._building and all(map(self.may_cycle, self._cycle_through(name))):
            if name not in self.placeholders:
                self.placeholders[name] = Variable(name, Unspecified(BOOLEAN), (), BOOLEAN, self._recipes[name][1])
            return ref(self.placeholders[name])
        (self._build if self._depth else self._build_outermost)(name)
        return self[name]

    def built(self, name: str) -> Expr | None:
        """What a name has been built as, or None if that failed."""
        return self._built.get(name)

    def targets(self) -> list[Variable]:
        """The variables that the names stand for, with the hidden ones in a list of formulas."""
        return targets(tuple(self._built.values()))

    def replacing(self, replacements: Mapping[Target, Expr]) -> "Namespace":
        """The same names, with expressions in place of some variables."""
        other = copy(self)
        other.rebind(replacements)
        return other

    def rebind(self, replacements: Mapping[Target, Expr]) -> None:
        """Put expressions in place of some variables."""
        self._built = {name: replace(built, replacements) for name, built in self._built.items()}

    def seal(self) -> None:
        """Note that every name has been declared."""
        for indices in self._indices.values():
            if not isinstance(indices[0], str):
                indices.sort()

    def finish(self) -> None:
        """Note that every variable has been built, so that all their states are known."""
        unvetted, self._unvetted = self._unvetted or [], None
        for spelling, value, owner, span in unvetted:
            with self._mistakes.gather():
                self.vet_spelling(spelling, value, owner, span)

    def vet_spelling(self, spelling: str, value: Value | None, owner: str, span: Span | None) -> None:
        """Refuse a state that was matched ignoring letter case, if some variable has a state spelt exactly so."""
        if not isinstance(value, str) or value.strip() == (spelling := spelling.strip()):
            return
        if self._unvetted is not None:
            self._unvetted.append((spelling, value, owner, span))
        elif spelling in self.state_owners:
            cause = f"`{owner}` has no state `{spelling}`, which is a state of `{self.state_owners[spelling]}`"
            raise InputError(cause, span, f"if `{value}` is meant, write it in that letter case")

    @cached_property
    def state_owners(self) -> dict[Value, str]:
        """For each named state, the first variable that has it."""
        named = [each for each in reversed(self.targets()) if each.type == STATE]
        return {state: each.name for each in named for state in each.finite.values}

    def _element(self, name: str, index: Any) -> Expr | Indexed:
        if self.endless and name in self.endless and (not isinstance(index, RATIONAL) or index >= self.endless.first):
            return self.endless.step(name, index)
        return self[self.element_name(name, index)]

    def element_name(self, name: str, index: Any) -> str:
        """The full name of an element, which must exist."""
        element = f"{name}[{value_text(index)}]"
        if element not in self._recipes and element not in self._indices:
            first, last = self._indices[name][0], self._indices[name][-1]
            if isinstance(first, str) or name.partition("[")[0] in self.mappings:
                known = list(map(value_text, self._indices[name]))
                raise InputError(f"there is no `{element}`", cure=suggest(value_text(index), known, "indices"))
            end = "inf" if self.endless and name in self.endless else value_text(last)
            cure = f"`{name}` runs from {value_text(first)} to {end}"
            if self._building and index < first:
                cure += f"; a chain needs a law for its start, such as `{element}: ...`"
            raise InputError(f"there is no `{element}`", cure=cure)
        return element

    def _build_outermost(self, name: str) -> None:
        self._building[name] = None
        while self._building:
            innermost, _ = self._building.popitem()
            try:
                self._build(innermost)
            except _TooDeepError:
                pass
            except RecursionError:
                raise LimitError(f"the formulas of `{name}` are nested too deeply", self._recipes[name][1]) from None

    def _cycle_through(self, name: str) -> list[str]:
        path = list(self._building)
        return path[path.index(name) :]

    def _build(self, name: str) -> None:
        recipe, span = self._recipes[name]
        if name in self._building:
            cycle = [*self._cycle_through(name), name][::-1]
            shown = cycle if len(cycle) < 12 else [*cycle[:5], "...", *cycle[-5:]]
            cure = CYCLES_ALLOWED if name.partition("[")[0] in self.variables else "remove one of these links"
            if cycle == [name, name] and name in self.variables:
                cure = "to weigh its own values write `{values: ..., weight: ...}` or `{range: ..., density: ...}`"
            raise InputError(f"`{name}` depends on itself: {' -> '.join(shown)}", cure=cure)
        self._building[name] = None
        if self._depth >= _MOST_NESTED_BUILDS:
            raise _TooDeepError
        self._depth += 1
        try:
            built = None
            # The elements of one key share its mistakes, which need finding only once.
            if not (self._faulty_keys and "[" in name and span in self._faulty_keys):
                with self._mistakes.gather(span):
                    built = recipe()
        finally:
            self._depth -= 1
        if built is None:
            self._faulty_keys.add(span)
        self._built[name] = built
        del self._building[name]
