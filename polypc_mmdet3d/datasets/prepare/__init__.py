"""Converters from data sets as downloaded to the folders that training reads."""
