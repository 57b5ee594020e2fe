"""The engine of the linear shape: numerical integration over its coefficients."""
