"""Scores, from 0 to 1, of predictions against samples."""
