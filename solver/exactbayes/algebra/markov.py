"""The linear algebra of finite Markov chains: powers, periods, absorption and stationary distributions.

See Kemeny and Snell, *Finite Markov Chains*. A matrix is sparse, and its cells may hold symbols.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from math import gcd
from typing import Any, TypeAlias

from flint import fmpq_mat

from exactbayes import limits
from exactbayes.algebra.graphs import strong_components
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, digit_count
from exactbayes.algebra.scalars import Scalar, divide, normalised, total
from exactbayes.errors import LimitError

Row: TypeAlias = dict[Any, Scalar]
Matrix: TypeAlias = Mapping[Any, Row]

_MOST_PRODUCTS = 3_000_000
_MOST_DIGITS_MULTIPLIED = 40_000_000
# FLINT's dense solver does about this many products in the time of one in Python.
_DENSE_ADVANTAGE = 300
_MOST_DENSE_UNKNOWNS = 1_500


def gathered(cells: Iterable[tuple[Hashable, Scalar]]) -> Row:
    """The row with the total weight of each state."""
    row: Row = {}
    for state, weight in cells:
        row[state] = row[state] + weight if state in row else weight
    return row


def reachable(starts: Iterable[Hashable], row_of: Callable[[Any], Row]) -> dict[Any, Row]:
    """The row of each state that can be reached, nearest first."""
    matrix: dict[Any, Row] = {}
    pending = list(dict.fromkeys(starts))
    seen = set(pending)
    for state in pending:
        matrix[state] = row_of(state)
        fresh = [after for after in matrix[state] if after not in seen]
        seen.update(fresh)
        pending += fresh
        if len(pending) > limits.CHAIN_STATES:
            cause = f"the chain can reach more than {limits.CHAIN_STATES:,} states, or has no end of them"
            raise LimitError(cause, cure="keep it within bounds, as `min(x[t-1] + 1, 20)` does, or give `t` an end")
    return matrix


def power_rows(matrix: Matrix, starts: Sequence[Hashable], steps: int) -> Matrix:
    """Some rows of a power of the matrix: one step at a time, or by repeated squaring if that is less work."""
    rows: Matrix = {start: {start: 1} for start in starts}
    stepping = steps * len(starts) * sum(map(len, matrix.values()))
    if stepping <= min(len(matrix) ** 3 * steps.bit_length(), _MOST_PRODUCTS):
        for _ in range(steps):
            rows = _product(rows, matrix)
        return rows
    while steps:
        steps, is_odd = divmod(steps, 2)
        rows = _product(rows, matrix) if is_odd else rows
        if steps:
            _require_square(matrix)
            matrix = _product(matrix, matrix)
    return rows


def _require_square(matrix: Matrix) -> None:
    products = sum(len(matrix[middle]) for row in matrix.values() for middle in row)
    digits = max((_digits(cell) for row in matrix.values() for cell in row.values()), default=0)
    if 2 * digits > limits.NUMBER_DIGITS or products > _MOST_PRODUCTS or products * digits > _MOST_DIGITS_MULTIPLIED:
        cause = "the exact probabilities of so distant a step would be too long"
        raise LimitError(cause, cure="ask about an earlier step, or for the `limit`")


def _digits(cell: Scalar) -> float:
    if isinstance(cell, RationalFunction):
        return len(cell.top) * max(map(digit_count, cell.top.coeffs()))
    return digit_count(cell)


def _product(left: Matrix, right: Matrix) -> Matrix:
    return {state: _combination(row, right) for state, row in left.items()}


def _combination(weights: Row, rows: Matrix) -> Row:
    found: Row = {}
    for middle, weight in weights.items():
        _add_multiple(found, weight, rows[middle])
    return found


def _add_multiple(row: Row, weight: Scalar, other: Row) -> None:
    for column, cell in other.items():
        row[column] = row[column] + weight * cell if column in row else weight * cell


def is_recurrent(matrix: Matrix, states: Sequence[Hashable]) -> bool:
    """Whether a strongly connected set of states keeps all its weight."""
    inside = set(states)
    return all(total([cell for after, cell in matrix[state].items() if after in inside]) == 1 for state in states)


def period(matrix: Matrix, states: Sequence[Hashable]) -> int:
    """The greatest common divisor of the lengths of the cycles in a recurrent class."""
    depths, found = {states[0]: 0}, 0
    pending = [states[0]]
    for state in pending:
        for after in matrix[state]:
            if after in depths:
                found = gcd(found, depths[state] + 1 - depths[after])
            else:
                depths[after] = depths[state] + 1
                pending.append(after)
    return found


def absorption(matrix: Matrix, outcome_of: Callable[[Sequence[Any]], Hashable]) -> Matrix:
    """For each state, the weight of the paths from it into a recurrent class, by the outcome that the class has."""
    found: dict[Any, Row] = {}
    for states in strong_components(matrix):
        if is_recurrent(matrix, states):
            certain: Row = {outcome_of(states): 1}
            found |= dict.fromkeys(states, certain)
            continue
        within = {state: {to: cell for to, cell in matrix[state].items() if to not in found} for state in states}
        leaving = {state: {to: cell for to, cell in matrix[state].items() if to in found} for state in states}
        found |= _solve(within, _product(leaving, found))
    return found


def stationary_distribution(matrix: Matrix, states: Sequence[Hashable]) -> Row:
    """That of a recurrent class, from the mean number of visits to each state between two visits to the first."""
    first, *others = states
    arrivals: dict[Any, Row] = {state: {} for state in others}
    for state in others:
        for after, cell in matrix[state].items():
            if after != first:
                arrivals[after][state] = cell
    visits = _solve(arrivals, {state: {first: matrix[first].get(state, 0)} for state in others})
    return dict(zip(states, normalised([1, *(visits[state][first] for state in others)]), strict=True))


def _solve(matrix: Matrix, constants: Matrix) -> dict[Any, Row]:
    """The X for which X = matrix X + constants."""
    size, products = len(matrix), _elimination_work(matrix)
    if size**3 < _DENSE_ADVANTAGE * products and 20 < size <= _MOST_DENSE_UNKNOWNS:
        cells = (cell for part in (matrix, constants) for row in part.values() for cell in row.values())
        if all(isinstance(cell, RATIONAL) for cell in cells):
            return _solve_dense(matrix, constants)
    if products > _MOST_PRODUCTS:
        cause = f"the long run of this chain needs {size:,} linear equations, which are too closely linked"
        raise LimitError(cause, cure="use fewer states")
    return _solve_sparse(matrix, constants)


def _users(matrix: Matrix) -> dict[Any, set[Any]]:
    """The rows in which each column has a cell."""
    users: dict[Any, set[Any]] = {state: set() for state in matrix}
    for state, row in matrix.items():
        for column in row:
            users[column].add(state)
    return users


def _elimination_work(matrix: Matrix) -> int:
    """The products that `_solve_sparse` would take, from where the cells are, or some number past the most allowed."""
    rows, users, work = {state: set(row) for state, row in matrix.items()}, _users(matrix), 0
    while rows and work <= _MOST_PRODUCTS * 4:
        state, row = rows.popitem()
        row.discard(state)
        above = users[state] & rows.keys()
        work += len(above) * len(row)
        for user in above:
            rows[user].discard(state)
            rows[user] |= row
        for column in row:
            users[column] |= above
    return work


def _solve_sparse(matrix: Matrix, constants: Matrix) -> dict[Any, Row]:
    """Gaussian elimination, the last state first. No pivot is 0, since some weight leaves every set of the states."""
    rows, users = {state: dict(row) for state, row in matrix.items()}, _users(matrix)
    sides = {state: dict(row) for state, row in constants.items()}
    solved = []
    while rows:
        state, row = rows.popitem()
        pivot = 1 - row.pop(state, 0)
        row, side = ({key: divide(cell, pivot) for key, cell in part.items()} for part in (row, sides[state]))
        solved.append((state, row, side))
        above = users[state] & rows.keys()
        for user in above:
            weight = rows[user].pop(state)
            _add_multiple(rows[user], weight, row)
            _add_multiple(sides[user], weight, side)
        for column in row:
            users[column] |= above
    found: dict[Any, Row] = {}
    for state, row, side in reversed(solved):
        _add_multiple(side, 1, _combination(row, found))
        found[state] = side
    return found


def _solve_dense(matrix: Matrix, constants: Matrix) -> dict[Any, Row]:
    columns = list(dict.fromkeys(column for row in constants.values() for column in row))
    left: list[Any] = [int(state == to) - row.get(to, 0) for state, row in matrix.items() for to in matrix]
    right: list[Any] = [constants[state].get(column, 0) for state in matrix for column in columns]
    found = fmpq_mat(len(matrix), len(matrix), left).solve(fmpq_mat(len(matrix), len(columns), right))
    return {state: dict(zip(columns, row, strict=True)) for state, row in zip(matrix, found.tolist(), strict=True)}
