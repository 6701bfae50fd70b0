"""Measuring the error that a surrogate will have on new designs."""
