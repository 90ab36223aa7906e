import pytest

from exactbayes.inference.discrete import contraction, exact_arithmetic, max_product, quick_plan
from exactbayes.inference.discrete.arithmetic import Arithmetic
from exactbayes.inference.discrete.float_arithmetic import FloatArithmetic
from exactbayes.inference.factors import arrays, join


@pytest.fixture(params=["as small", "as medium", "as large"])
def any_size(request, monkeypatch):
    """Send small tables also down the paths that are meant for large ones."""
    if request.param == "as medium":
        monkeypatch.setattr(quick_plan, "_MOST_OPERANDS", 3)
        monkeypatch.setattr(quick_plan, "SMALL_STEP", 8)
        for name in ("_FLOAT_SIZES", "_INTEGER_SIZES"):
            smaller = getattr(contraction, name)._replace(small_step=8, shared_bits=2, widened_bits=0, fill_bits=2)
            monkeypatch.setattr(contraction, name, smaller)
        monkeypatch.setattr(Arithmetic, "small_work", 8)
        monkeypatch.setattr(FloatArithmetic, "small_work", 8)
    if request.param == "as large":
        monkeypatch.setattr(Arithmetic, "small_work", 0)
        monkeypatch.setattr(FloatArithmetic, "small_work", 0)
        monkeypatch.setattr(arrays, "_ALWAYS_DENSE_CELLS", 0)
        monkeypatch.setattr(arrays, "SPARSE_SHARE", 0.9)
        monkeypatch.setattr(exact_arithmetic.IntegerArithmetic, "small_work", 0)
        monkeypatch.setattr(exact_arithmetic, "_SPARSE_WORK", 8)
        monkeypatch.setattr(exact_arithmetic, "_USES_OF_A_CONVERSION", 0)
        monkeypatch.setattr(join, "_PAIRS_AT_ONCE", 3)
        monkeypatch.setattr(contraction, "_QUICK_FACTORS", 0)
        monkeypatch.setattr(max_product, "_LISTED_CELLS", 0)
