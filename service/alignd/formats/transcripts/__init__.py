"""Files of references and hypotheses: one module for each format, and the way to tell them apart."""
