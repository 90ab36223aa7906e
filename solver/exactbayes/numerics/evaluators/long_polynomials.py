"""Polynomials of high degree, whose cancellation is met by more precision and by a Taylor shift."""

from flint import acb, arb, arb_poly, ctx, fmpq_poly

from exactbayes.algebra.scalars import MOST_EXTRA_BITS

_MOST_LOST_BITS = 48
_MOST_ROOTS = 64


class LongPolynomial:
    """A polynomial in one variable with rational coefficients. It remembers its last expansion about a place."""

    def __init__(self, exact: fmpq_poly) -> None:
        self.exact = exact
        self.floats = [float(arb(coefficient)) for coefficient in reversed(exact.coeffs())]
        """The coefficients, highest first."""
        self._extra_bits = 64
        self._rounded: dict[int, arb_poly] = {}
        self._roots: dict[int, list[tuple[acb, int]]] = {}
        self._centre, self._precision, self._local = arb(0), 0, arb_poly()

    def at(self, x: arb) -> arb:
        """The value on a narrow ball."""
        if x.is_exact():
            return self._accurately(x)
        value = self.around(self._centre)(x - self._centre)
        if value.rel_accuracy_bits() >= min(x.rel_accuracy_bits(), ctx.prec) - _MOST_LOST_BITS:
            return value
        return self.around(x.mid())(x - x.mid())

    def rate(self, box: arb | acb) -> arb | acb:
        """An enclosure of the derivative of the logarithm, from the roots. NaN if there are too many to find."""
        if self.exact.degree() > _MOST_ROOTS:
            return type(box)(arb.nan())
        if ctx.prec not in self._roots:
            self._roots[ctx.prec] = self.exact.complex_roots()
        rate = sum(times / (box - root) for root, times in self._roots[ctx.prec])
        return acb(rate).real if isinstance(box, arb) else rate

    def around(self, centre: arb) -> arb_poly:
        """The polynomial in the distance from an exact place, whose terms no longer cancel near there."""
        if not (centre == self._centre and self._precision == ctx.prec):
            self._accurately(centre)
            self._centre, self._precision = centre, ctx.prec
            with ctx.workprec(ctx.prec + self._extra_bits):
                self._local = self._at_precision()(arb_poly([centre, 1]))
        return self._local

    def _accurately(self, x: arb) -> arb:
        wanted, extra = ctx.prec, self._extra_bits
        while True:
            with ctx.workprec(wanted + extra):
                value = self._at_precision()(x)
            if value.rel_accuracy_bits() >= wanted:
                self._extra_bits = extra
                return value
            if extra > MOST_EXTRA_BITS or not x.is_finite():
                return value
            extra *= 2

    def _at_precision(self) -> arb_poly:
        if ctx.prec not in self._rounded:
            self._rounded[ctx.prec] = arb_poly(self.exact)
        return self._rounded[ctx.prec]
