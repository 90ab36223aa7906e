"""A cosine series of nodes that stand for no law."""

import numpy as np
import pytest

from exactbayes.numerics.quadrature.cosine_series import CosineSeries
from exactbayes.numerics.quadrature.node_rules import UnsettledError


def test_weights_with_no_variance_are_unsettled():
    nodes = np.array([-1.0, 0.0, 1.0]), np.array([-0.1, 1.2, -0.1])
    with np.errstate(all="ignore"), pytest.raises(UnsettledError):
        CosineSeries([nodes, nodes], lambda values: (values[-1], 0 * values[-1]))
