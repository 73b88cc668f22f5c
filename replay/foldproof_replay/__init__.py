"""Runs counterexamples on the real functions."""
