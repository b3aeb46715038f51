"""The service under load, on loopback. It runs in the development environment."""
