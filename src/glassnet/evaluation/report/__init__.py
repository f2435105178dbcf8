"""The report: one HTML page that loads nothing."""

from glassnet.evaluation.report.page import Captions, write_report

__all__ = ["Captions", "write_report"]
