"""Acoustic models, which turn samples into emissions, and the runner that batches their calls."""
