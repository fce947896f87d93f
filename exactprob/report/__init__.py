"""Reports: the JSON of a run, and the Markdown and the page that are drawn from it."""

from exactprob.report.files import check_destination, read_report, write_report

__all__ = ["check_destination", "read_report", "write_report"]
