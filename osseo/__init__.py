"""Osseo."""
