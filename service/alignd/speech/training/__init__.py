"""Trains the phone model from transcribed speech. `recipe` joins the parts, each of which can be used alone."""
