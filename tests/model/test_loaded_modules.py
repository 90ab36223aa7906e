"""A spec loads only the builders of the sections and forms that it has."""

import subprocess
import sys

SCRIPT = """
import sys, exactbayes
exactbayes.loads("variables: {A: Bernoulli(1/3)}").ask("P(A)")
print(*sys.modules)
"""
UNUSED = """
    language.data.datafile language.networks.network model.learning.counts model.pools.ranks model.build.fixed_points
    model.build.joint_laws model.build.learned model.build.multivariate model.build.noisy_gates
"""


def test_a_plain_spec_loads_no_other_builder():
    loaded = subprocess.check_output([sys.executable, "-c", SCRIPT], encoding="utf-8").split()
    assert "exactbayes.model.build.cpd_formulas" in loaded
    assert [name for name in UNUSED.split() if f"exactbayes.{name}" in loaded] == []
