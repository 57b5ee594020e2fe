"""From measurements to scores: items, the pairs that they make, and the scorers that are learnt from them."""
