"""The model file, in every format that has been released."""
