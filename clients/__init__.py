"""Runs the real agent CLIs through `foldproof run` against the scripted provider."""
