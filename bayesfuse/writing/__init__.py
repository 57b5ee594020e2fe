"""From tables to files, which are written whole or not at all."""
