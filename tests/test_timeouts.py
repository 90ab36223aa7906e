import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from time import sleep

import pytest

import exactbayes as eb
from exactbayes import limits
from exactbayes.algebra.rational_function import FormulaTooLongError
from exactbayes.queries import probabilities
from exactbayes.queries.number import Number
from exactbayes.queries.query_catalogue import KINDS
from exactbayes.report.answering import Working
from exactbayes.timeouts import Task, TimeLimitError, bounded, predicted
from tests.support import problem, run

TASK = Task("waiting", "do not")
COIN = "variables: {A: Bernoulli(1/3), B: Bernoulli(1/2 if A else 1/4)}\n"


def forever(*_):
    while True:
        try:
            sleep(0.01)
        except Exception:
            continue


@pytest.fixture
def endless_odds(monkeypatch):
    assert KINDS["odds"].run is probabilities.odds
    monkeypatch.setitem(KINDS, "odds", KINDS["odds"]._replace(run=forever))


def test_a_query_is_cut_in_any_thread_and_the_next_is_answered(endless_odds):
    coin = problem(COIN)
    with ThreadPoolExecutor(2) as pool:
        late, prompt = pool.submit(coin.ask, "odds(A)", timeout=0.1), pool.submit(coin.ask, "P(A)")
        with pytest.raises(eb.LimitError, match=r"working out `odds\(A\)` took more than .* 0.1 seconds") as caught:
            late.result()
    assert prompt.result().value == Fraction(1, 3)
    assert "--timeout" in str(caught.value)
    assert "symbols" not in str(caught.value)
    assert "memory" not in str(caught.value)


def test_symbols_are_blamed_where_there_are_some(endless_odds):
    with pytest.raises(eb.LimitError, match="numbers in place of symbols"):
        problem("symbols: {p: probability}\nvariables: {A: Bernoulli(p)}").ask("odds(A)", timeout=0.1)


def test_predicted_work_is_spared_by_the_default_but_not_by_a_given_timeout(monkeypatch):
    def accepted(work):
        with predicted(100):
            return work()

    monkeypatch.setattr(limits, "TIMEOUT_SECONDS", 0.2)
    assert bounded(TASK, None, accepted, lambda: sleep(0.4) or "done") == "done"
    with pytest.raises(TimeLimitError):
        bounded(TASK, 0.1, accepted, forever)
    with pytest.raises(TimeLimitError):
        bounded(TASK, None, forever)


@pytest.mark.parametrize("timeout", [0, -1, math.nan, "5"])
def test_a_timeout_is_a_positive_number(timeout):
    with pytest.raises(eb.InputError, match="timeout"):
        problem(COIN).ask("P(A)", timeout=timeout)


def test_the_other_answers_outlive_a_timeout(endless_odds):
    done = run("solve", "-", "--timeout", 0.3, stdin=COIN + "ask: [odds(A), P(A)]")
    assert done.status == 3
    assert "P(A) = 1/3" in done.out
    assert "working out `odds(A)`" in done.err


def test_check_and_cases_are_bounded(endless_odds, tmp_path):
    spec = COIN + "ask: [{query: odds(A), expect: 1}, P(A)]"
    done = run("check", "-", "--timeout", 0.3, stdin=spec)
    assert (done.status, "`odds(A)` took more than" in done.err) == (3, True)
    (tmp_path / "cases.csv").write_text("B\ntrue\n")
    done = run("solve", "-", "--cases", tmp_path / "cases.csv", "--timeout", 0.3, stdin=spec)
    assert (done.status, done.out.splitlines()[1]) == (3, "true,timed out,1/2")


def test_an_answer_outlives_its_steps(monkeypatch):
    monkeypatch.setattr(Working, "steps", forever)
    done = run("solve", "-", "--steps", "--timeout", 0.3, stdin=COIN + "ask: [P(A)]")
    assert (done.status, "P(A) = 1/3" in done.out, "writing the steps of `P(A)`" in done.err) == (3, True, True)


def test_the_other_answers_outlive_one_that_cannot_be_written(monkeypatch):
    monkeypatch.setattr(Number, "formula", property(forever))
    done = run("solve", "-", "--timeout", 0.3, stdin=COIN + "ask: [sd(A), P(A)]")
    assert (done.status, "P(A) = 1/3" in done.out, "the answer to `sd(A)`" in done.err) == (3, True, True)


@pytest.mark.parametrize(
    "formula", ["/".join(["3^1000000"] * 200), "floor(exp(10^9))", "choose(10^300, 9000)"], ids=len
)
def test_a_vast_number_is_refused_for_its_size_and_not_its_time(formula):
    with pytest.raises(eb.LimitError, match="2,000,000 digits"):
        eb.loads(f"constants:\n  c: {formula}\n{COIN}")


def test_loading_is_bounded():
    with pytest.raises(eb.LimitError, match="loading"):
        eb.loads("variables:\n  x[i in 1..200000]: Bernoulli(1/(i + 1))", timeout=0.05)


def test_errors_cross_between_processes():
    for error in (FormulaTooLongError(), TimeLimitError(TASK, 2)):
        again = pickle.loads(pickle.dumps(error))
        assert (type(again), str(again)) == (type(error), str(error))


def test_the_command_needs_no_fork_alarm_or_thread():
    script = """if True:
        import os, random, signal, sys, threading
        import concurrent.futures.thread
        del os.fork, os.register_at_fork, signal.SIGALRM, signal.setitimer, signal.SIGHUP
        sys.modules["resource"] = None
        def refuse(_):
            raise RuntimeError("can't start new thread")
        threading.Thread.start = refuse
        from exactbayes.cli import program
        program()
    """
    command = [sys.executable, "-c", script, "solve", "-", "--ask", "P(A)"]
    done = subprocess.run(command, input=COIN, capture_output=True, encoding="utf-8", check=False)
    assert (done.returncode, done.stderr, "P(A) = 1/3" in done.stdout) == (0, "", True)
