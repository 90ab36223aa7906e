"""A model of finite variables as the plain network that the file formats hold, and as the text of such a file."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from exactbayes.algebra.decimals import decimal_text, proved_ball
from exactbayes.algebra.rationals import RATIONAL, Rational, parse_number, whole_numbers
from exactbayes.algebra.scalars import Scalar, symbols_of
from exactbayes.errors import InputError, listing
from exactbayes.language.formula.tree import Const, evaluate, targets
from exactbayes.language.formula.values import NUMBER
from exactbayes.language.networks import write_network
from exactbayes.language.networks.network import Choice, Cpt, Network, NetworkNode, NodeTable, NoisyMaxGate, Utilities
from exactbayes.model.cpds import Gate, Tabular, Unspecified
from exactbayes.model.learning.estimation import SETTLED
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.queries.cpt import conditional_table
from exactbayes.queries.number import FLOAT_DIGITS
from exactbayes.runtime import Settings
from exactbayes.timeouts import Task, bounded
from exactbayes.workflows.statement import Statement

_TABULATING = Task("making the tables of the network", "use fewer states or parents")


def converted(statement: Statement, file_name: str, timeout: float | None) -> tuple[str, list[str]]:
    """The text in the format that the name's suffix tells, and notes on what was changed or left behind."""
    filed = statement.attachments.network
    notes = list(statement.base.model.notes)
    if (estimation := statement.base.model.estimation) and estimation.spread > SETTLED:
        notes.append(f"other tables fit the data as well, and differ from these by up to {estimation.spread:.2g}")
    title = statement.title or (filed.name if filed else "unknown")
    network, tabulated = bounded(_TABULATING, timeout, network_of, statement.base.model, title)
    text, changes = write_network(network, file_name)
    return text, [*notes, *tabulated, *changes, *_left_behind(statement)]


def _left_behind(statement: Statement) -> list[str]:
    model = statement.base.model
    parts = ["the evidence"] if any(model.evidence.values()) else []
    parts += [f"the text `{name}`" for name in model.texts]
    sections = {"ask": statement.spec.ask, "sweep": statement.spec.sweep, "description": statement.spec.description}
    parts += [f"`{key}`" for key, section in sections.items() if section]
    return [f"wrote only the network, and left behind {listing(parts)}"] if parts else []


def network_of(model: Model, name: str) -> tuple[Network, list[str]]:
    """The model's variables and CPDs, and notes on what had to be rounded or expanded."""
    if model.is_coupled:
        raise InputError("a network file cannot hold a cycle, an endless chain or a joint density")
    if latent := min(model.latent, key=lambda each: each.order, default=None):
        raise InputError(f"`{latent.name}` is hidden, and a network file needs a table for every node", latent.span)
    nodes = []
    changes: dict[str, list[str]] = {}
    candidates = _utility_candidates(model)
    for variable in model.variables.values():
        cpd, made = _exported_cpd(variable)
        table: NodeTable = cpd
        states = tuple(variable.finite.labels)
        if variable in candidates and isinstance(cpd, Cpt) and (utilities := _utilities(variable, cpd)):
            states, table = (), utilities
            if variable.name not in model.utilities:
                made.append("took as utilities, to be added up and maximised")
        for change in made:
            changes.setdefault(change, []).append(f"`{variable.name}`")
        parents = tuple(parent.name for parent in variable.named_parents)
        nodes.append(NetworkNode(variable.name, states, parents, table, variable.span))
    return Network(name, tuple(nodes)), [f"{change}: {listing(names)}" for change, names in changes.items()]


def _utility_candidates(model: Model) -> set[Variable]:
    """The numbers with no children, among the utility nodes of a file or else in a model with decisions."""
    variables = model.variables.values()
    if not model.utilities and not any(each.is_decision for each in variables):
        return set()
    named = [model.variables[name] for name in model.utilities] or variables
    return {each for each in named if each.type == NUMBER}.difference(*(each.named_parents for each in variables))


def _utilities(variable: Variable, table: Cpt) -> Utilities | None:
    """The value that each row of a table makes certain, if each does."""
    possible = table.weights != 0
    if (possible.sum(axis=-1) != 1).any() or not all(isinstance(each, RATIONAL) for each in variable.finite.values):
        return None
    return Utilities(np.asarray(variable.finite.array[possible.argmax(axis=-1)], dtype=object))


def _exported_cpd(variable: Variable) -> tuple[Cpt | NoisyMaxGate | Choice, list[str]]:
    cpd = variable.cpd
    name = variable.name
    if variable.states is None:
        raise InputError(f"`{name}` is not finite, and a network file holds only tables", variable.span)
    if variable.is_decision:
        return Choice(), []
    if isinstance(cpd, Unspecified):
        raise InputError(f"`{name}` has no numbers, and a network file needs a table for it", variable.span)
    if isinstance(cpd, Tabular) and [parent.target for parent in cpd.parents] == variable.named_parents:
        return Cpt(cpd.weights), []
    if isinstance(cpd, Gate) and (gate := _gate(variable, cpd)):
        return gate, []
    changes = ["expanded gates whose causes are not single parents, or are irrational"] if isinstance(cpd, Gate) else []
    family, cells = conditional_table(variable, Settings(digits=FLOAT_DIGITS))
    if not all(isinstance(cell, RATIONAL) for cell in cells):
        changes.append(f"rounded to {FLOAT_DIGITS} digits the probabilities that are not fractions")
    size = variable.finite.size
    rows = [[_rational(cell, variable) for cell in cells[at : at + size]] for at in range(0, len(cells), size)]
    if not all(map(_is_valid, rows)):
        changes.append("made uniform the rows that can never apply and have no valid law")
    weights = np.array([whole_numbers(row) if _is_valid(row) else [1] * size for row in rows], dtype=object)
    return Cpt(weights.reshape([member.finite.size for member in family])), changes


def _is_valid(row: Sequence[Rational]) -> bool:
    return any(row) and min(row) >= 0


def _rational(cell: Scalar, variable: Variable) -> Rational:
    if isinstance(cell, RATIONAL):
        return cell
    if symbols := sorted(f"`{symbol.name}`" for symbol in symbols_of(cell)):
        cause = f"the table of `{variable.name}` depends on {listing(symbols)}, and a network file holds only numbers"
        raise InputError(cause, variable.span, "give each symbol a value under `constants`")
    return parse_number(decimal_text(proved_ball(cell, FLOAT_DIGITS), FLOAT_DIGITS)) or 0


def _gate(variable: Variable, gate: Gate) -> NoisyMaxGate | None:
    """The gate by parent and state, if each cause is about one finite parent and has rational chances."""
    parents = variable.named_parents
    if any(parent.states is None for parent in parents):
        return None
    leak = np.ones(len(gate.levels), dtype=object)
    at_most = {parent: np.tile(leak, (parent.finite.size, 1)) for parent in parents}
    for event, bounds in gate.causes:
        chances = [each.value for each in bounds if type(each) is Const and isinstance(each.value, RATIONAL)]
        about = targets(event)
        if len(chances) < len(bounds) or len(about) > 1 or (about and about[0] not in at_most):
            return None
        if about:
            present = [evaluate(event, {about[0]: value}) == 1 for value in about[0].finite.values]
            at_most[about[0]][present] *= np.array(chances, dtype=object)
        elif evaluate(event, {}) == 1:
            leak *= np.array(chances, dtype=object)
    effects = tuple(tuple(map(_differences, at_most[parent])) for parent in parents)
    return NoisyMaxGate(tuple(variable.finite.positions(gate.levels)), effects, _differences(leak))


def _differences(at_most: Iterable[Rational]) -> tuple[Rational, ...]:
    return tuple(above - below for below, above in pairwise([0, *at_most]))
