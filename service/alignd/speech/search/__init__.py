"""Finds the words of a transcript in emissions: the graph, the best path, boundaries and confidence."""
