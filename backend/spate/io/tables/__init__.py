"""Delimited text and workbooks: cells, numbers, dates and time series."""
