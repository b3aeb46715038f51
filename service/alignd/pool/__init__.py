"""Admission, batching and worker processes. It moves bytes, and knows nothing of what they mean."""
