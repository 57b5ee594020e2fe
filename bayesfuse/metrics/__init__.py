"""How well scores separate H1 from H2, and how well LLRs are calibrated. Higher values favour H1."""

from bayesfuse.metrics.bounds import Bounds
from bayesfuse.metrics.catalogue import METRICS
from bayesfuse.metrics.costs import Costs
from bayesfuse.metrics.decisions import act_a_dcf, act_dcf, decide, min_a_dcf, min_dcf
from bayesfuse.metrics.forensic import devpav, elub, invariance_bounds, misleading_evidence
from bayesfuse.metrics.functions import (
    calibration_loss,
    cllr,
    eer,
    error_rates,
    min_cllr,
    pav_llr,
)
from bayesfuse.metrics.ranking import Ranking
from bayesfuse.metrics.summary import Summary, summarise
from bayesfuse.metrics.tally import ErrorRates, Misleading, Tally
from bayesfuse.metrics.thresholds import OperatingPoint, operating_point

__all__ = [
    "METRICS",
    "Bounds",
    "Costs",
    "ErrorRates",
    "Misleading",
    "OperatingPoint",
    "Ranking",
    "Summary",
    "Tally",
    "act_a_dcf",
    "act_dcf",
    "calibration_loss",
    "cllr",
    "decide",
    "devpav",
    "eer",
    "elub",
    "error_rates",
    "invariance_bounds",
    "min_a_dcf",
    "min_cllr",
    "min_dcf",
    "misleading_evidence",
    "operating_point",
    "pav_llr",
    "summarise",
]
