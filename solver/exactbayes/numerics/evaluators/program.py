"""The compiler from a product of kernels to a graph of nodes, with common subexpressions shared."""

from collections.abc import Sequence

from flint import fmpq_poly

from exactbayes.algebra.approximate import all_atoms, is_exact
from exactbayes.algebra.atoms import Atom, Call, Symbol
from exactbayes.algebra.elementary import E, power
from exactbayes.algebra.kernel import Kernel, Power, Term
from exactbayes.algebra.piecewise import TESTS
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import (
    Scalar,
    atom_of,
    base_and_exponent,
    constant_term,
    divide,
    product,
    settled,
    substitute,
    symbols_of,
)
from exactbayes.algebra.signs import Signs, is_nonnegative
from exactbayes.errors import LimitError
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.data_rows import LogLikelihood
from exactbayes.numerics.evaluators.long_polynomials import LongPolynomial
from exactbayes.numerics.evaluators.nodes import Cases, Constant, Node, Product, Sum
from exactbayes.numerics.evaluators.rising_factorials import Shifts, gammas_in

_OF_ONE_ARGUMENT = {"log": nodes.Log, "logistic": nodes.Logistic, "gamma": nodes.Gamma}
_MOST_TERMWISE_DEGREE = 3
_COSTLY_CALL_SIZE = 200
_USUAL_BINS = 24
_ROWS_PER_OPERATION = 4
_AT_LEAST_ZERO = TESTS["nonnegative"]


def merged(factors: Sequence[Kernel]) -> list[Kernel]:
    """The same product with all factors of one term made into one, which comes first."""
    single = Kernel.product([factor for factor in factors if len(factor.terms) <= 1])
    return [single, *(factor for factor in factors if len(factor.terms) > 1)]


class Program:
    """A product of kernels, compiled to the node `root`. Equal parts share a node."""

    def __init__(self, factors: Sequence[Kernel]) -> None:
        self._nodes: dict[Scalar, Node] = {}
        self._differentiating: set[Call] = set()
        self.switches: dict[Node, Scalar] = {}
        """The test of each bound and kink, with its formula."""
        self.approximates: list[Scalar] = []
        """The constants that are themselves found numerically."""
        self.smooth = True
        """Whether every function has a known derivative, without which no quadrature can be proved."""
        self.size = 1
        """About how many operations one evaluation takes."""
        self.plates: list[tuple[int, int]] = []
        """The rows of each log-likelihood, and the operations of one. `size` counts only a few of them."""
        self.row_operations = 0
        """What all those rows cost in floats."""
        self.has_kinked_rows = False
        """Whether those rows have kinks, which are too many to be among the switches."""
        self.factors = merged(factors)
        self.root = self.product(self.factors)

    def product(self, factors: Sequence[Kernel]) -> Node:
        """The node of a product of kernels."""
        return self._product([(self.kernel(factor), 1) for factor in factors])

    def kernel(self, kernel: Kernel) -> Node:
        """The node of a kernel."""
        return self._sum(0, [(coefficient, self._term(term)) for term, coefficient in kernel.terms.items()])

    def scalar(self, value: Scalar) -> Node:
        """The node of a scalar."""
        value = settled(value)
        if value not in self._nodes:
            self._nodes[value] = (
                self._formula(value) if isinstance(value, RationalFunction) and value.symbols else self._constant(value)
            )
        return self._nodes[value]

    def _constant(self, value: Scalar) -> Constant:
        if not is_exact(value):
            self.approximates.append(value)
        return Constant(value)

    def _exponent(self, value: Scalar) -> Node:
        """The node of the argument of `exp`, which a subclass may write in another form."""
        return self.scalar(value)

    def _term(self, term: Term) -> Node:
        powers: list[tuple[Node, Rational]] = []
        gammas, others = gammas_in(term.powers)
        for base, exponent in others:
            if base == E:
                powers.append((nodes.Exp(self._exponent(exponent)), 1))
            elif not isinstance(exponent, RATIONAL):
                powers.append((self._power(base, exponent), 1))
            else:
                powers.append((self.scalar(base), exponent))
        for varying, shifts in gammas.items():
            powers += self._gammas(varying, shifts)
        node = self._product(powers)
        for form, interval in term.bounds:
            for end, passing in interval.sides:
                node = self._cases(form - end, passing, node, self.scalar(0))
        return node

    def _gammas(self, varying: Scalar, shifts: Shifts) -> list[tuple[Node, Rational]]:
        """Powers of gamma(varying + shift), written through the lowest of them so that their growth cancels."""
        lowest = min(shift for shift, _ in shifts)
        start = self.scalar(varying + lowest)
        powers: list[tuple[Node, Rational]] = [(nodes.Gamma(start), sum(exponent for _, exponent in shifts))]
        self.size += 4 * len(shifts)
        return powers + [(nodes.Rising(start, shift - lowest), n) for shift, n in shifts if shift != lowest]

    def _formula(self, value: RationalFunction) -> Node:
        if value.atom:
            return self._atom(value.atom)
        if not value.bottom.is_one():
            return self._product([(self.scalar(value.numerator), 1), (self.scalar(value.denominator), -1)])
        if isinstance(call := atom_of(1 - value), Call) and call.function.symmetric:
            return self.scalar(call.function.build(-call.arguments[0]))
        if len(value.atoms) == 1 and len(value.top) > 2 and value.top.total_degree() > _MOST_TERMWISE_DEGREE:
            self.size += len(value.top)
            exact = fmpq_poly([value.top[(n,)] for n in range(int(value.top.total_degree()) + 1)])
            return nodes.Polynomial(self.scalar(RationalFunction.of(value.atoms[0])), LongPolynomial(exact))
        terms = [
            (coefficient, self._product([(self.scalar(RationalFunction.of(atom)), n) for atom, n in atoms]))
            for coefficient, atoms in value.terms()
            if atoms
        ]
        return self._sum(constant_term(value), terms)

    def _atom(self, atom: Atom) -> Node:
        if isinstance(atom, Symbol):
            return nodes.Coordinate(atom)
        if not isinstance(atom, Call) or atom.function.name == "delta":
            raise LimitError("a variable is defined by a formula that could not be solved for it")
        if isinstance(atom.function, LogLikelihood):
            return self.pooled(atom.function, atom.arguments)
        name, first, last = atom.function.name, atom.arguments[0], atom.arguments[-1]
        self.size += 2
        if name == "exp":
            return nodes.Exp(self._exponent(first))
        if name in _OF_ONE_ARGUMENT:
            return _OF_ONE_ARGUMENT[name](self.scalar(first))
        if name in TESTS:
            return self._cases(first, TESTS[name], self.scalar(1), self.scalar(0))
        if name == "abs":
            return self._cases(first, _AT_LEAST_ZERO, self.scalar(first), self.scalar(-first), True)
        if name == "max":
            return self._cases(first - last, _AT_LEAST_ZERO, self.scalar(first), self.scalar(last), True)
        if raised := base_and_exponent(RationalFunction.of(atom)):
            return self._power(*raised)
        if atom.function.costly:
            self.size += _COSTLY_CALL_SIZE
        slopes = self._slopes(atom)
        self.smooth = self.smooth and (atom.function.entire or None not in slopes)
        return nodes.Special(atom, [self.scalar(argument) for argument in atom.arguments], slopes)

    def pooled(self, function: LogLikelihood, arguments: Sequence[Scalar]) -> Node:
        """The node of a log-likelihood."""
        values = dict(zip(function.parameters, arguments, strict=True))
        rows, before = function.rows, self.size
        one = self._with_like_powers(function.kernel.substitute(values))
        centre = None if function.centre is None else self.scalar(substitute(function.centre, values))
        self.plates.append((len(rows), self.size - before))
        self.row_operations += 0 if centre else (self.size - before) * len(rows) // _ROWS_PER_OPERATION
        self.size += (self.size - before) * min(len(rows), _USUAL_BINS)
        for test, form in list(self.switches.items()):
            if not symbols_of(form).isdisjoint(rows.slots):
                del self.switches[test]
                self.has_kinked_rows = True
        self.smooth = False
        return nodes.Pooled(one, rows, centre)

    def _with_like_powers(self, kernel: Kernel) -> Node:
        """A kernel with x^k s^-k as (x/s)^k, in which the logarithms cancel before a vast k multiplies them."""
        alike: dict[Scalar, list[Power]] = {}
        for base, n in next(iter(kernel.terms)).powers if len(kernel.terms) == 1 else ():
            if isinstance(n, RationalFunction) and n.bottom.is_one() and base != E and is_nonnegative(base):
                alike.setdefault((n - constant_term(n)) / n.top.leading_coefficient(), []).append((base, n))
        powers: list[tuple[Node, Rational]] = []
        for pairs in alike.values():
            longest = max(pairs, key=lambda pair: len(pair[0].top) if isinstance(pair[0], RationalFunction) else 0)[1]
            shape = longest - constant_term(longest)
            parts = [(base, settled(divide(n - constant_term(n), shape))) for base, n in pairs]
            if len(pairs) > 1 and all(isinstance(n, int) for _, n in parts):
                kernel = kernel.without(pairs)
                powers += [(self.scalar(base), constant_term(n)) for base, n in pairs]
                value = product([power(base, n) for base, n in parts])
                is_sum = isinstance(value, RationalFunction) and len(value.top) > 1
                ratio = self._sum(1, [(1, self._exponent(value - 1))]) if is_sum else self._exponent(value)
                powers.append((nodes.Exp(self._product([(self.scalar(shape), 1), (nodes.Log(ratio), 1)])), 1))
        return self._product([(self.kernel(kernel), 1), *powers])

    def _slopes(self, call: Call) -> list[Node | None]:
        """The partial derivatives of a call. They end where they lead back to it, as those of a sine would."""
        if call in self._differentiating:
            return [None] * len(call.arguments)
        self._differentiating.add(call)
        slopes = [self._slope(call, position) for position in range(len(call.arguments))]
        self._differentiating.remove(call)
        return slopes

    def _slope(self, call: Call, position: int) -> Node | None:
        if not symbols_of(call.arguments[position]):
            return self.scalar(0)
        slope = call.function.slope(position, *call.arguments)
        return None if slope is None or call in all_atoms(slope) else self.kernel(Kernel.of(slope))

    def _power(self, base: Scalar, exponent: Scalar) -> Node:
        if isinstance(exponent, RATIONAL):
            return self._product([(self.scalar(base), exponent)])
        below, above = self.scalar(base), self.scalar(exponent)
        return nodes.Power(self._product([(above, 1), (nodes.Log(below), 1)]), below, above)

    def _cases(self, form: Scalar, passing: Signs, yes: Node, no: Node, is_continuous: bool = False) -> Node:
        test = self.scalar(form)
        self.switches[test] = form
        return Cases(form, test, passing, yes, no, is_continuous)

    def _sum(self, start: Rational, terms: Sequence[tuple[Scalar, Node]]) -> Node:
        if start == 0 and len(terms) == 1 and terms[0][0] == 1:
            return terms[0][1]
        self.size += len(terms)
        return Sum(Constant(start), [(self._constant(coefficient), term) for coefficient, term in terms])

    def _product(self, powers: list[tuple[Node, Rational]]) -> Node:
        powers = [(base, exponent) for base, exponent in powers if exponent != 0]
        if len(powers) == 1 and powers[0][1] == 1:
            return powers[0][0]
        self.size += 2 * len(powers)
        return Product(powers) if powers else self.scalar(1)
