"""The command under `ulimit -v`."""

import os

import pytest

from tests.support import run

resource = pytest.importorskip("resource")


@pytest.mark.parametrize(("cap", "threads"), [(2**30, "1"), (resource.RLIM_INFINITY, None)])
def test_linear_algebra_takes_one_thread_only_under_a_cap(monkeypatch, cap, threads):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (cap, cap))
    monkeypatch.setattr(os, "environ", {name: value for name, value in os.environ.items() if "BLAS" not in name})
    assert run("examples").status == 0
    assert os.environ.get("OPENBLAS_NUM_THREADS") == threads
