"""Every query: its name, what it takes, and what answers it."""

from exactbayes.queries import chances, decisions, modes, moments, posteriors, sensitivity, structure, tables
from exactbayes.queries.query import RESULT, Kind, Takes

KINDS = {
    kind.name: kind
    for kind in [
        Kind("P", (Takes.SUBJECTS,), chances.probability),
        Kind("odds", (Takes.EVENT,), chances.odds),
        Kind("evidence", (), chances.evidence),
        Kind("bayes_factor", (Takes.EVENT, Takes.EVENT), chances.bayes_factor),
        Kind("p_value", (Takes.EVENTS,), chances.p_value, reads_evidence=False),
        Kind("prior", (Takes.SUBJECTS,), chances.prior, reads_evidence=False),
        Kind("posterior", (Takes.SUBJECTS,), posteriors.posterior, RESULT),
        Kind("median", (Takes.NUMBERS,), posteriors.median),
        Kind("quantile", (Takes.NUMBER, Takes.LEVEL), posteriors.quantile),
        Kind("interval", (Takes.NUMBER, Takes.LEVEL), posteriors.interval, RESULT),
        Kind("hdi", (Takes.NUMBER, Takes.LEVEL), posteriors.hdi, RESULT),
        Kind("entropy", (Takes.SUBJECTS,), posteriors.entropy),
        Kind("mean", (Takes.NUMBERS,), moments.mean),
        Kind("E", (Takes.NUMBERS,), moments.mean),
        Kind("variance", (Takes.NUMBERS,), moments.variance),
        Kind("sd", (Takes.NUMBERS,), moments.sd),
        Kind("covariance", (Takes.NUMBER, Takes.NUMBER), moments.covariance),
        Kind("mode", (Takes.ANY_SUBJECTS,), modes.mode, RESULT),
        Kind("mle", (Takes.SUBJECTS,), modes.mle, RESULT),
        Kind("d_separated", (Takes.VARIABLES, Takes.VARIABLES), structure.d_separated, RESULT),
        Kind("separator", (Takes.VARIABLES, Takes.VARIABLES), structure.separator, RESULT),
        Kind("markov_blanket", (Takes.VARIABLES,), structure.markov_blanket, RESULT),
        Kind("parameters", (), structure.parameters, RESULT, reads_evidence=False),
        Kind("cpt", (Takes.VARIABLE,), tables.cpt, RESULT, reads_evidence=False),
        Kind("best", (Takes.DECISIONS, Takes.LOSS), decisions.best, RESULT),
        Kind("value_of_information", (Takes.VARIABLES, Takes.DECISIONS, Takes.LOSS), decisions.value_of_information),
        Kind("derivative", (Takes.QUERY, Takes.SYMBOL), sensitivity.derivative),
        Kind("threshold", (Takes.SYMBOL, Takes.EQUATION), sensitivity.threshold, RESULT),
    ]
}
