"""Each task's private head."""
