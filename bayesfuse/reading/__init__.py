"""From files to tables: their cells, their layout, and what each column is for."""
