"""Runs a simulator in numbered blocks, so that a result depends on the seed alone."""
