"""Notes that tell the user what was skipped or ignored, for code that has no progress display at hand."""

import logging

LOGGER = logging.getLogger("osseo")


def say(text: str) -> None:
    """Log a note as a warning. It appears on standard error, unless the calling program has set up its own logging."""
    LOGGER.warning(text)
