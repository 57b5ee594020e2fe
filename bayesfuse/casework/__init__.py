"""One case's value, and the limits that a saved validation puts on it. `bayesfuse.reports` renders them."""
