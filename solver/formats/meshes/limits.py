"""Limits on a user's mesh files, beyond which reading them would exhaust the memory or never end."""

LARGEST_FILE = 2 * 10**9
"""The most bytes in a mesh file, together with the files that it includes."""

MOST_INCLUDES = 10_000
"""The most files that a mesh may be spread over."""
