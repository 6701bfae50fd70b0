"""Ready campaign files, for `osseo init`."""
