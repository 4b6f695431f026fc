"""Choosing what a model is given: search, ranking, the gate, the start-up block and the reading of single files."""
