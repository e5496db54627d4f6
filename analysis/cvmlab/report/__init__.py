"""The forms in which an analysis is written: summary.csv, report.html and the terminal's table."""
