"""The front process: HTTP, and nothing that decodes a body or imports torch."""
