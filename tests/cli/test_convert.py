import gzip
from fractions import Fraction

import pytest
from hypothesis import given

import exactbayes as eb
from exactbayes.cli import main
from exactbayes.language.networks import write_network
from exactbayes.language.networks.export import respelt, visible
from exactbayes.language.networks.network import NoisyMaxGate
from exactbayes.model.build import table_rows
from exactbayes.workflows.conversion import network_of
from tests.language.networks.networks import ODD_NAMES, meaning, networks

SPEC = """
variables:
  Smoker: {never: 1/2, light: 1/3, heavy: 1/6}
  Flu: Bernoulli(0.1)
  Days: Binomial(2, 1/3 if Flu else 1/7)
  Cough: {noisy_or: {strength: {Flu: 0.8, Smoker != never: 0.2, Smoker = heavy: 0.5, Days = 2: 0.1}, leak: 0.01}}
  Both: {noisy_or: {strength: {Flu and Cough: 0.5}}}
observe: {Cough: true}
"""


@pytest.mark.parametrize("fewest_cells", [1, 10**6])
@given(network=networks(ODD_NAMES))
def test_yaml_is_read_back_as_the_same_network(network, fewest_cells):
    network = respelt(network, lambda name: visible(name).replace("`", "_"), visible, [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_rows, "_FEWEST_PLAIN_CELLS", fewest_cells)
        problem = eb.loads(write_network(network, "out.yaml")[0])
    assert meaning(network_of(problem.statement.base.model, "")[0]) == meaning(network)


@pytest.mark.parametrize("name", ["out.yaml", "out.bif", "out.xmlbif", "out.xdsl", "out.net.gz"])
def test_a_converted_spec_gives_the_same_answers(tmp_path, capsys, name):
    (tmp_path / "in.yaml").write_text(SPEC)
    assert main(["convert", str(tmp_path / "in.yaml"), str(tmp_path / name)]) == 0
    assert "left behind the evidence" in capsys.readouterr().err
    converted = eb.load(tmp_path / name)
    assert converted.ask("P(Smoker | Cough, not Both)").value == eb.loads(SPEC).ask("P(Smoker | not Both)").value
    assert not name.endswith(".gz") or gzip.decompress((tmp_path / name).read_bytes()).startswith(b"net")


def test_gates_stay_gates_where_they_can():
    network, notes = network_of(eb.loads(SPEC).statement.base.model, "")
    *_, cough, both = network.nodes
    assert isinstance(cough.cpd, NoisyMaxGate)
    assert not isinstance(both.cpd, NoisyMaxGate)
    assert [note.partition(": ")[2] for note in notes] == ["`Both`"]


def test_irrational_numbers_are_rounded_with_a_note(tmp_path, capsys):
    (tmp_path / "in.yaml").write_text("variables: {A: Bernoulli(exp(-1))}")
    assert main(["convert", str(tmp_path / "in.yaml"), str(tmp_path / "out.bif")]) == 0
    assert "rounded" in capsys.readouterr().err
    assert abs(eb.load(tmp_path / "out.bif").ask("P(A)").value - Fraction("0.367879441171442322")) < 1e-16


@pytest.mark.parametrize(
    ("spec", "target", "words"),
    [
        (SPEC, "in.yaml", "overwrite an input"),
        (SPEC, "out.txt", "which format"),
        ("graph: A -> B", "out.bif", "has no numbers"),
        ("variables: {A: Poisson(1)}", "out.bif", "not finite"),
        ("symbols: {p: probability}\nvariables: {A: Bernoulli(p)}", "out.bif", "depends on `p`"),
    ],
)
def test_mistakes_write_nothing(tmp_path, capsys, spec, target, words):
    (tmp_path / "in.yaml").write_text(spec)
    assert main(["convert", str(tmp_path / "in.yaml"), str(tmp_path / target)]) == 2
    assert words in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == [spec]


@pytest.mark.parametrize(
    ("row", "words"), [("[0.5, 0.6]", "sum to 1.1"), ("[1.5, -0.5]", "negative"), ("[1]", "1 number")]
)
def test_a_bad_row_of_a_large_table_is_explained(row, words):
    rows = "".join(f"      {at}: {row if at == 7 else '[0.5, 0.5]'}\n" for at in range(1, 41))
    with pytest.raises(eb.InputError, match=words):
        eb.loads(f"variables:\n  A: {{values: 1..40}}\n  B:\n    values: [x, y]\n    given: [A]\n    table:\n{rows}")


def test_states_may_be_named_like_variables():
    problem = eb.load({"variables": {"Door": {"values": ["A", "B"]}, "A": "Door = 'A'", "B": "not A"}})
    assert problem.ask("P(B)").value == Fraction(1, 2)
