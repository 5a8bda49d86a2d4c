"""Pictures of training, search and predictions."""
