"""The command `osseo status`."""

from dataclasses import asdict
from pathlib import Path

import osseo

from .summaries import format_json, format_status


def status(folder: Path, /, *, json: bool = False) -> int:
    """Show how far a campaign has come, and what failed.

    Args:
        folder: The campaign folder.
        json: Print JSON.
    """
    from osseo.campaign.store.model_inputs.edits import say_if_edited

    state = osseo.status(folder)
    say_if_edited(folder)
    print(format_json(asdict(state)) if json else format_status(state))
    return 0 if state.ok else 1
