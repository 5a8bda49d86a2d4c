"""Furniture and rooms that the package makes up, for the demo and the tests."""
