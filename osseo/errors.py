"""The errors that Osseo reports to its user in one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class OsseoError(Exception):
    """A case or a stage failed. The command line exits with 1."""


class InputError(OsseoError):
    """The user's input cannot be used. The command line exits with 2."""


class ModelChanged(OsseoError):
    """A file that the model uses changed while it ran. That stops the run, and is no case's failure."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest of them."""
    spellings = list(dict.fromkeys(map(str, known)))
    choices = {choice.casefold(): choice for choice in spellings}
    nearest = get_close_matches(str(name).casefold(), choices, n=1)
    if nearest:
        return InputError(f"unknown {what} {name!r}; did you mean {choices[nearest[0]]!r}?")
    return InputError(f"unknown {what} {name!r}; choose from: {', '.join(spellings) or 'none'}")


def describe(error: BaseException) -> str:
    """One line that names the cause."""
    text = printable(" ".join(str(error).split()))
    return text if isinstance(error, OsseoError) else f"{type(error).__name__}: {text}".removesuffix(": ")


def printable(text: str) -> str:
    """The text with escapes for what UTF-8 cannot hold, such as the bytes of a file name in another encoding."""
    return text.encode(errors="backslashreplace").decode()
