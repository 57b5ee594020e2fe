"""Threads, which know nothing of trials or models."""
