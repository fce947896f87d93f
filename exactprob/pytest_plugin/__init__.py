"""The pytest plugin: one seed a run, a closing summary, and a report.

pytest loads this in every run of every user, so it imports nothing heavy.
"""

from exactprob.pytest_plugin.hooks import pytest_addoption, pytest_configure

__all__ = ["pytest_addoption", "pytest_configure"]
