"""Tests each answer against real runs of the untouched simulator, before it is given."""
