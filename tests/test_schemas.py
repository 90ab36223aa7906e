"""The schemas are current and described, and an independent validator agrees with them."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

import exactbayes as eb
from exactbayes.cli import main
from tests.test_specs import each_spec

FOLDER = Path(__file__).parents[1] / "schemas"
SCHEMAS = {
    name: json.loads((FOLDER / f"{name}.schema.json").read_text(encoding="utf-8")) for name in ("spec", "result")
}


def as_an_editor_reads(text):
    """YAML 1.2 with its own numbers and booleans, and then keys as text, as in JSON."""
    return json.loads(json.dumps(YAML(typ="safe", pure=True).load(text)))


def fields(node):
    if isinstance(node, dict):
        yield from node.get("properties", {}).items()
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from fields(child)


@pytest.mark.parametrize(("name", "command"), [("spec", "schema"), ("result", "schema --result")])
def test_the_file_is_what_the_command_prints(name, command, capsys):
    main(command.split())
    printed = json.loads(capsys.readouterr().out)
    assert printed == SCHEMAS[name], f"run: exactbayes {command} > schemas/{name}.schema.json"
    Draft7Validator.check_schema(printed)


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_field_has_a_description(name):
    found = list(fields(SCHEMAS[name]))
    assert len(found) > 20
    assert [key for key, field in found if not field.get("description")] == []


@each_spec
def test_a_spec_and_its_result_pass_an_independent_validator(path):
    Draft7Validator(SCHEMAS["spec"]).validate(as_an_editor_reads(path.read_text(encoding="utf-8")))
    Draft7Validator(SCHEMAS["result"]).validate(json.loads(eb.load(path).solve().render("json")))


@pytest.mark.parametrize(
    "text",
    [
        "varables: {A: Bernoulli(0.5)}",
        "symbols: {p: chance}",
        "variables: {A: {noisy_or: {falure: {B: 0.1}}}}",
        "ask: [{expect: 1}]",
        "learn: {from: a.csv, words: bag}",
    ],
)
def test_an_editor_underlines_a_mistake(text):
    assert not Draft7Validator(SCHEMAS["spec"]).is_valid(as_an_editor_reads(text))
