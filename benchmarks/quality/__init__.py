"""Held-out Cllr and the most misleading value on real scores, every method on the same random subsets."""
