import random

from flint import fmpq

from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import linear_form_at, linear_form_of, terms_of
from exactbayes.language.formula.tree import Const, Target, apply, evaluate, holds, item_of, ref
from exactbayes.language.formula.values import NUMBER, Undefined

X, Y, K = TARGETS = [Target(name) for name in "xyk"]


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice([*map(ref, TARGETS), Const(fmpq(rng.randint(1, 9), 4)), Const(3)])
    left, right = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    return rng.choice(
        [
            apply(op.ADD, left, right),
            apply(op.NEGATE, left),
            apply(op.MULTIPLY, Const(2), left, right),
            apply(op.DIVIDE, left, right),
            apply(op.IF, holds(op.LESS, ref(K), Const(2)), left, right),
            item_of(apply(op.LIST, left, right, type_=NUMBER.listed), ref(K), "the list"),
        ]
    )


def test_terms_and_linear_forms_have_the_value_of_their_formula():
    rng, linear = random.Random(1), 0
    for _ in range(400):
        formula = random_formula(rng, 3)
        point = {X: fmpq(17, 13), Y: fmpq(-29, 11), K: rng.choice([1, 2])}
        if isinstance(value := evaluate(formula, point), Undefined):
            continue
        assert sum(evaluate(term, point) for term in terms_of(formula)) == value
        if form := linear_form_at(formula, {K: point[K]}):
            linear += 1
            assert sum(coefficient * point.get(key, 1) for key, coefficient in form.items()) == value
    assert linear > 150


def test_a_product_is_linear_only_where_all_its_factors_but_one_are_constant():
    product = apply(op.MULTIPLY, ref(K), ref(X))
    assert linear_form_of(product) is None
    assert linear_form_of(product, [K]) == {X: ref(K)}
    assert linear_form_of(apply(op.MULTIPLY, ref(X), ref(X)), [K]) is None
    assert linear_form_of(apply(op.DIVIDE, ref(K), ref(X)), [K]) is None
