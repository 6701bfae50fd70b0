"""A user's Python function or class as a model."""
