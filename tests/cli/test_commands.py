import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support import run

SPEC = """\
constants: {p: 1/2}
variables:
  A: Bernoulli(p)
  B: Bernoulli(0.9 if A else 0.3)
ask: [P(A)]
"""
COMMAND = [sys.executable, "-m", "exactbayes"]


@pytest.fixture
def spec(tmp_path):
    path = tmp_path / "spec.yaml"
    path.write_text(SPEC)
    return path


def test_an_example_can_be_piped_into_solve():
    assert "3/5" in run("solve", "-", stdin=run("examples", "cookies").out).out


def test_an_example_finds_its_data_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [line.split()[0] for line in run("examples").out.splitlines() if line.startswith("  ")]
    with_data = [text for name in names if ".csv" in (text := run("examples", name).out)]
    assert with_data
    assert {run("solve", "-", stdin=text).status for text in with_data} == {0}


def test_options_replace_queries_constants_and_evidence(spec):
    done = run(
        "solve",
        spec,
        "--set",
        "p=1/4",
        "--observe",
        "B=yes",
        "--ask",
        "odds(A)",
        "--ask",
        "1/3",
        "--format",
        "json",
        "--digits",
        "3",
    )
    assert [answer["value"] for answer in json.loads(done.out)["answers"]] == [
        {"exact": "1", "decimal": "1", "accuracy": "exact"},
        {"exact": "1/3", "decimal": "0.333", "accuracy": "exact"},
    ]


def test_a_list_on_the_command_line_is_past_draws(spec):
    assert "9/10" in run("solve", spec, "--observe", "B=[true, true]").out


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--ask", "P(B | A, not A)"], 1, "cannot hold together"),
        (["--observe", "C=1"], 2, "no variable `C`"),
        (["--observe", "B"], 2, "name=value"),
        (["--set", "q=1"], 2, "no constant or symbol `q`"),
        (["--exact", "--numeric"], 2, "not allowed with"),
        (["--max-memory", "lots"], 2, "500MB"),
        (["--digits", "99999"], 3, "digits"),
    ],
)
def test_a_failure_has_its_status_and_prints_no_answer(spec, arguments, status, words):
    done = run("solve", spec, *arguments)
    assert (done.status, done.out) == (status, "")
    assert words in done.err


def test_exact_refuses_a_decimal():
    spec = "variables:\n  t: Beta(2, 5)\nask: median(t)"
    assert (run("solve", "-", stdin=spec).status, run("solve", "-", "--exact", stdin=spec).status) == (0, 3)


def test_output_goes_by_its_suffix_and_is_never_half_written_or_the_input(spec):
    target = spec.with_name("out.json")
    assert run("solve", spec, "-o", target).status == 0
    written = target.read_text()
    assert json.loads(written)["format"] == 1
    assert run("solve", spec, "-o", target, "--ask", "P(A | B, not B)").status == 1
    assert run("solve", spec, "-o", spec).status == 2
    assert (target.read_text(), spec.read_text()) == (written, SPEC)
    assert sorted(path.name for path in spec.parent.iterdir()) == ["out.json", "spec.yaml"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "spec.yaml"
    path.write_bytes("title: Café\r\nvariables:\r\n  Crème: {légère: 1/4, épaisse: 3/4}\r\n".encode(encoding))
    assert "légère" in run("solve", path).out


def test_a_finite_spec_with_rational_answers_imports_no_heavy_library(spec):
    script = "import sys; from exactbayes.cli import main; main(sys.argv[1:]); print(*sorted(sys.modules))"
    done = subprocess.run(
        [sys.executable, "-c", script, "solve", spec, "--steps"], capture_output=True, encoding="utf-8", check=True
    )
    assert "1/2" in done.stdout
    assert not {"sympy", "scipy", "matplotlib"} & set(done.stdout.split())


def test_a_finite_spec_does_not_import_the_methods_of_other_problems(spec):
    script = "import sys; from exactbayes.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script, "solve", spec], encoding="utf-8").split()
    assert "exactbayes.inference.discrete" in imported
    assert "exactbayes.inference.symbolic.rules" not in imported
    unused = ["queries.strategies", "queries.structure", "queries.endless_sums", "workflows.parallel", "numerics"]
    assert [name for name in unused if f"exactbayes.{name}" in imported] == []


def test_linear_algebra_takes_one_thread():
    script = "import os, exactbayes.cli\ntry: exactbayes.cli.program()\n"
    script += "finally: print(os.environ['OPENBLAS_NUM_THREADS'], flush=True)"
    environment = {name: value for name, value in os.environ.items() if "BLAS" not in name}
    command = [sys.executable, "-c", script, "examples"]
    assert subprocess.check_output(command, env=environment).split()[-1] == b"1"


def test_a_closed_pipe_ends_quietly(spec):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "solve", spec], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")
def test_ctrl_c_ends_quietly():
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [*COMMAND, "solve", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c
    ) as process:
        # More than a pipe holds, so the write returns only once the command is reading.
        process.stdin.write(b"#" * 2**20)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        assert (process.wait(30), process.stderr.read()) == (130, b"")
