"""Compiled sums and threads, which know nothing of trials or models."""
