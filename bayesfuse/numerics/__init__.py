"""Logistic regressions, Gaussians and threads, which know nothing of trials or models."""
