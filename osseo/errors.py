"""The errors that Osseo reports to its user in one line, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class OsseoError(Exception):
    """A case or a stage failed. The command line exits with 1."""


class InputError(OsseoError):
    """The user's input cannot be used. The command line exits with 2."""


class ModelChanged(OsseoError):
    """A file that the model uses changed during the run. This stops the run, and does not count as a failed case."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """Return the error for a name that is not among the known ones.

    The message suggests the most similar known name, or lists them all if none is similar. `what` is the kind of
    name, such as "parameter".
    """
    known_names = list(dict.fromkeys(map(str, known)))
    by_lower_case = {known_name.casefold(): known_name for known_name in known_names}
    similar = get_close_matches(str(name).casefold(), by_lower_case, n=1)
    if similar:
        return InputError(f"unknown {what} {name!r}; did you mean {by_lower_case[similar[0]]!r}?")
    return InputError(f"unknown {what} {name!r}; choose from: {', '.join(known_names) or 'none'}")


def describe(error: BaseException) -> str:
    """Return an error's message on one line. An error that is not Osseo's own is preceded by its type."""
    message = printable(" ".join(str(error).split()))
    if isinstance(error, OsseoError):
        return message
    if not message:
        return type(error).__name__
    return f"{type(error).__name__}: {message}"


def printable(text: str) -> str:
    """Return the text with escapes for what UTF-8 cannot hold, such as a file name in another encoding."""
    return text.encode(errors="backslashreplace").decode()
