"""Telling the user what was skipped or ignored, from code that has no progress display at hand."""

import logging

LOGGER = logging.getLogger("osseo")


def say(text: str) -> None:
    """Print one line on standard error, unless the calling program has set up logging of its own."""
    LOGGER.warning(text)
