"""The posterior of a logistic regression on a basis, and the Bayes factors that follow. Nothing here imports PyMC.

regression ─► likelihood ─► mode ─► Gaussian ─► weighted draws ─► Bayes factors
                            newton  propagation  importance       posterior
"""
