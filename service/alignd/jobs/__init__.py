"""Requests that are stored, and so outlive their connection and their server."""
