from fractions import Fraction

import exactbayes as eb
from tests import synthetic_diagnosis as synthetic


def test_the_bundled_file_is_current():
    assert synthetic.PATH.read_text(encoding="utf-8") == synthetic.text()


def test_it_has_the_stated_size_and_diagnosis_on_it_is_exact():
    problem, layers = eb.load(synthetic.PATH), synthetic.network()
    variables = problem.statement.base.model.variables.values()
    assert (len(variables), sum(len(each.named_parents) for each in variables)) == (448, 906)
    disease, seen = synthetic.patient(layers[-1])
    found = problem.ask(f"P({disease})", exact=True).value
    assert isinstance(found, Fraction)
    assert found == synthetic.probability(*layers, seen, disease) / synthetic.probability(*layers, seen)
