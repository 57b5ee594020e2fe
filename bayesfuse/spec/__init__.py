"""What a model is, as data: its settings, and all that the training trials fix before any posterior."""
