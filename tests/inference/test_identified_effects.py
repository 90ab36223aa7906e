"""A learned model with latent nodes, beside variables that have CPDs of their own."""

from fractions import Fraction

import exactbayes as eb


def test_the_evidence_keeps_the_normaliser_of_a_weighted_variable(tmp_path):
    data = tmp_path / "rows.csv"
    data.write_text("X,Y\n0,0\n0,1\n1,0\n1,1\n")
    spec = {
        "graph": ["X -> Y", "X <-> Y"],
        "learn": {"from": str(data)},
        "variables": {"w": {"values": "1..3", "weight": "w"}},
        "observe": {"w": 1, "X": 1},
    }
    assert eb.load(spec).ask("evidence()").value == Fraction(1, 6) * Fraction(1, 2)
