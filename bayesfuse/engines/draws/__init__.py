"""The engine of the curved shape, and of conditions: one set of NUTS draws values every case."""
