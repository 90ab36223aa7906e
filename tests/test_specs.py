"""Every bundled spec gives the answers that it expects, which were worked out apart from the solver."""

from pathlib import Path

import pytest

import exactbayes as eb
from exactbayes.cli import main
from exactbayes.cli.examples import bundled

SPECS = sorted((Path(__file__).parents[1] / "specs").glob("*/*.yaml"))
each_spec = pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)


@each_spec
def test_every_query_has_its_expected_answer(path):
    problem = eb.load(path)
    marks = problem.check()
    assert [mark for mark in marks if not mark.is_right] == []
    assert len(marks) == len(problem.statement.spec.ask) * len(list(problem.statement.settings()))


@each_spec
def test_a_spec_says_what_it_is_to_people_and_to_editors(path):
    problem = eb.load(path)
    assert problem.title
    assert problem.description
    assert path.read_text(encoding="utf-8").startswith(
        "# yaml-language-server: $schema=../../schemas/spec.schema.json\n"
    )


def test_names_are_unique():
    assert list(bundled()) == [path.stem for path in SPECS]


@pytest.mark.parametrize("name", ["cookies", "spring", "commute"])
def test_a_printed_example_finds_its_data_from_anywhere(name, tmp_path, capsys):
    main(["examples", name])
    (tmp_path / "copy.yaml").write_text(capsys.readouterr().out, encoding="utf-8")
    assert main(["check", str(tmp_path / "copy.yaml")]) == 0
