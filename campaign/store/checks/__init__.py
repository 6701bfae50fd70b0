"""Judging the stored cases: their deformation, their mesh error, and which of their parameters have an effect."""
