"""The report: one HTML page that loads nothing."""

from glassnet.explain.report.page import Source, write_report

__all__ = ["Source", "write_report"]
