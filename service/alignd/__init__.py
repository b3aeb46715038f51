"""A service for forced alignment, CTC scoring and word error rate."""

__version__ = "0.1.0"
