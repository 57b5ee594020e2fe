"""Names that the PyMC model and the traces share."""

RAW, STANDARDISED, BENDS, EFFECTS = "beta", "beta_standardised", "bends", "effects"
SCORES, STRATA, SHARES, LLR, LABEL = "scores", "strata", "shares", "llr", "label"
CASE, CASE_LLR, CASE_LABEL, CASE_OFFSET = "case", "case_llr", "case_label", "case_offset"
PATTERN_LLR, LLR_LIMITS = "pattern_llr", "llr_limits"
COEFFICIENT, BEND, EFFECT, PART, TRIAL, SYSTEM = "coefficient", "bend", "effect", "part", "trial", "system"
DRAWS = ("chain", "draw")

# A user's variables are named "prior::NAME" or "shape::NAME", so that none can clash with ours.
SCOPE = "::"
LOG_PRIOR = "log_prior_of_"
# With kinds of H2, a trace has a child "against_KIND" for each.
AGAINST = "against_"
