"""An alignment in the shapes that other programs read. Each works from the JSON result."""
