"""Every query: its name, what it takes, and what answers it."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from exactbayes.queries import posteriors, probabilities
from exactbayes.queries.evaluation import evaluate
from exactbayes.queries.query import RESULT, QueryKind, Takes, Trait


def _deferred(name: str) -> Callable[..., Any]:
    """A function of this package, whose module is imported when it is called, so that other problems start quickly."""
    return partial(_call, *name.split("."))


def _call(module: str, function: str, *arguments: Any) -> Any:
    return getattr(import_module(f"{__package__}.{module}"), function)(*arguments)


_summary = partial(QueryKind, traits=Trait.READS_POSTERIOR)
_MARGINAL = Trait.READS_POSTERIOR | Trait.READS_MARGINAL
_DISTRIBUTION = Trait.READS_POSTERIOR | Trait.READS_DISTRIBUTION

KINDS = {
    kind.name: kind
    for kind in [
        QueryKind("P", (Takes.SUBJECTS,), probabilities.probability, traits=_MARGINAL | Trait.TABULATES_VARIABLES),
        _summary("odds", (Takes.EVENT,), probabilities.odds),
        QueryKind("evidence", (), probabilities.evidence),
        _summary("bayes_factor", (Takes.EVENT, Takes.EVENT), probabilities.bayes_factor),
        QueryKind(
            "p_value", (Takes.EVENTS,), probabilities.p_value, traits=Trait.IGNORES_OBSERVATIONS | Trait.FREQUENTIST
        ),
        QueryKind("prior", (Takes.SUBJECTS,), evaluate, traits=Trait.IGNORES_OBSERVATIONS | Trait.WRAPS_QUESTION),
        QueryKind("filtered", (Takes.SUBJECTS,), evaluate, traits=Trait.READS_THE_PAST | Trait.WRAPS_QUESTION),
        QueryKind("posterior", (Takes.SUBJECTS,), posteriors.posterior, RESULT, _MARGINAL | _DISTRIBUTION),
        QueryKind("median", (Takes.NUMBERS,), posteriors.median, traits=_DISTRIBUTION | Trait.IS_LIST_FUNCTION),
        QueryKind("quantile", (Takes.NUMBERS, Takes.LEVEL), posteriors.quantile, traits=_DISTRIBUTION),
        QueryKind("interval", (Takes.NUMBER, Takes.LEVEL), posteriors.interval, RESULT, _DISTRIBUTION),
        QueryKind("hdi", (Takes.NUMBER, Takes.LEVEL), posteriors.hdi, RESULT, _DISTRIBUTION, "HDI"),
        _summary("entropy", (Takes.SUBJECTS,), posteriors.entropy),
        QueryKind(
            "mean", (Takes.NUMBERS,), _deferred("moments.mean"), traits=Trait.READS_POSTERIOR | Trait.IS_LIST_FUNCTION
        ),
        _summary("E", (Takes.NUMBERS,), _deferred("moments.mean")),
        _summary("variance", (Takes.NUMBERS,), _deferred("moments.variance")),
        _summary("sd", (Takes.NUMBERS,), _deferred("moments.sd")),
        _summary("covariance", (Takes.NUMBER, Takes.NUMBER), _deferred("moments.covariance")),
        _summary("correlation", (Takes.NUMBER, Takes.NUMBER), _deferred("moments.correlation")),
        _summary(
            "normal_approximation", (Takes.SUBJECTS,), _deferred("normal_approximation.normal_approximation"), RESULT
        ),
        _summary("mode", (Takes.ANY_SUBJECTS,), _deferred("modes.mode"), RESULT),
        QueryKind("mle", (Takes.SUBJECTS,), _deferred("maximum_likelihood.mle"), RESULT, Trait.FREQUENTIST),
        QueryKind(
            "d_separated",
            (Takes.VARIABLES, Takes.VARIABLES),
            _deferred("structure.d_separated"),
            RESULT,
            Trait.ARROWS_ONLY,
        ),
        QueryKind(
            "separator", (Takes.VARIABLES, Takes.VARIABLES), _deferred("structure.separator"), RESULT, Trait.ARROWS_ONLY
        ),
        QueryKind(
            "markov_blanket", (Takes.VARIABLES,), _deferred("structure.markov_blanket"), RESULT, Trait.ARROWS_ONLY
        ),
        QueryKind(
            "adjustment_sets",
            (Takes.VARIABLES, Takes.VARIABLES),
            _deferred("causes.adjustment_sets"),
            RESULT,
            Trait.ARROWS_ONLY,
        ),
        QueryKind("identifiable", (Takes.VARIABLES,), _deferred("causes.identifiable"), RESULT, Trait.ARROWS_ONLY),
        QueryKind("independencies", (), _deferred("causes.independencies"), RESULT, Trait.IGNORES_OBSERVATIONS),
        QueryKind("arrows", (), _deferred("structure.arrows"), RESULT, Trait.IGNORES_OBSERVATIONS),
        QueryKind("parameters", (), _deferred("structure.parameters"), RESULT, Trait.IGNORES_OBSERVATIONS),
        QueryKind("cpt", (Takes.VARIABLE,), _deferred("cpt.cpt"), RESULT, Trait.IGNORES_OBSERVATIONS),
        QueryKind("best", (Takes.DECISIONS, Takes.LOSS), _deferred("decisions.best"), RESULT),
        QueryKind(
            "value_of_information",
            (Takes.VARIABLES, Takes.DECISIONS, Takes.LOSS),
            _deferred("decisions.value_of_information"),
        ),
        QueryKind(
            "mutual_information", (Takes.QUANTITIES, Takes.CANDIDATES), _deferred("mutual_information.ranking"), RESULT
        ),
        QueryKind("top", (Takes.COUNT, Takes.ANY_SUBJECTS), _deferred("explanations.top"), RESULT),
        QueryKind("without_each", (Takes.QUERY,), _deferred("findings.without_each"), RESULT),
        QueryKind("sensitivity", (Takes.QUERY,), _deferred("table_sensitivity.sensitivity"), RESULT),
        QueryKind("value_of_control", (Takes.VARIABLE, Takes.LOSS), _deferred("decisions.value_of_control")),
        QueryKind("limit", (Takes.LATE_QUERY,), _deferred("long_run.limit")),
        QueryKind("derivative", (Takes.QUERY, Takes.SYMBOL), _deferred("sensitivity.derivative")),
        QueryKind("threshold", (Takes.SYMBOL, Takes.EQUATION), _deferred("sensitivity.threshold"), RESULT),
    ]
}
