"""Names that the PyMC model and the traces share. Those of the terms are in `spec.basis`."""

RAW = "beta"
STANDARDISED = "beta_standardised"
PRIOR_MEAN = "prior_mean"
PRIOR_SD = "prior_sd"
SCORES = "scores"
LLR = "llr"
LABEL = "label"
CASE = "case"
CASE_LLR = "case_llr"
CASE_LABEL = "case_label"
CASE_OFFSET = "case_offset"
PATTERN_LLR = "pattern_llr"
LLR_LIMITS = "llr_limits"
COEFFICIENT = "coefficient"
TRIAL = "trial"
SYSTEM = "system"
DRAWS = ("chain", "draw")

# A user's variables are named "prior::NAME" or "shape::NAME", so that none can clash with ours.
SCOPE = "::"
LOG_PRIOR = "log_prior_of_"
# With kinds of H2, a trace has a child "against_KIND" for each.
AGAINST = "against_"
