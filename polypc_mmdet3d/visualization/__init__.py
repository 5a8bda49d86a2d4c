"""Pictures of training and search, drawn from plain data."""
