"""All rendering of results: the terminal, a notebook, the page and the Markdown."""

from exactprob.report.files import check_destination, read_report, write_report

__all__ = ["check_destination", "read_report", "write_report"]
