"""Accuracy and speed of aligning audio with text. It runs in the development environment."""
