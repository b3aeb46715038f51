"""The requests and results of every route."""
