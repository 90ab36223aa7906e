"""Expressions as keys, and the walks over them."""

import pytest
from flint import fmpq

from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Const, Target, apply, holds, joined_by, ref, with_operands, with_parts
from exactbayes.language.formula.values import NUMBER, States
from exactbayes.model.cpds import Check, Deterministic

X, Y = ref(Target("x")), ref(Target("y"))


@pytest.mark.parametrize("make", [int, fmpq])
def test_equal_expressions_are_one_key(make):
    def member(numbers):
        return holds(op.MEMBER, X, Const(States(numbers, NUMBER).values, NUMBER.listed))

    known = {member(list(range(100))): "all", member([*range(99), -1]): "others", Const(2): "two"}
    assert known[member(list(map(make, range(100))))] == "all"
    assert known[Const(make(2))] == "two"
    assert Const([1, [2]], NUMBER.listed) not in known


def test_a_nest_of_one_operation_is_flattened():
    product = apply(op.MULTIPLY, X, apply(op.ADD, X, Y))
    assert joined_by(op.ADD, apply(op.ADD, apply(op.ADD, X, product), Y)) == [X, product, Y]
    assert joined_by(op.ADD, product) == [product]


def test_each_expression_of_a_cpd_is_changed():
    def cpd(value):
        return Deterministic(value, (Check(holds(op.LESS, value, ONE), "too large"),))

    assert with_operands(cpd(X), lambda expr: with_parts(expr, [(X, Y)])) == cpd(Y)
