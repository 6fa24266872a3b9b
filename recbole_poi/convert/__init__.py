"""Readers that turn downloads and tables into data sets."""
