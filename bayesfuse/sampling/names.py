"""Names that the PyMC model and the traces share. Those of the terms are in `spec.basis`."""

RAW, STANDARDISED, COEFFICIENTS, SLOPE_AGREES = "beta", "beta_standardised", "coefficients", "slope_agrees"
SCORES, LLR, LABEL = "scores", "llr", "label"
CASE, CASE_LLR, CASE_LABEL, CASE_OFFSET = "case", "case_llr", "case_label", "case_offset"
PATTERN_LLR, LLR_LIMITS = "pattern_llr", "llr_limits"
COEFFICIENT, COLUMN, TRIAL, SYSTEM = "coefficient", "column", "trial", "system"
DRAWS = ("chain", "draw")

# A user's variables are named "prior::NAME" or "shape::NAME", so that none can clash with ours.
SCOPE = "::"
LOG_PRIOR = "log_prior_of_"
# With kinds of H2, a trace has a child "against_KIND" for each.
AGAINST = "against_"
