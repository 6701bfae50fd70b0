"""`osseo.load`: reading a saved surrogate."""

from dataclasses import replace
from pathlib import Path

from osseo.campaign.store.layout import SURROGATE, SURROGATE_DESCRIPTION
from osseo.campaign.store.model_inputs.edits import say_if_edited
from osseo.errors import InputError
from osseo.files import readable_folder
from osseo.surrogate.trained.surrogate import Surrogate


def load(folder: str | Path) -> Surrogate:
    """Read a trained surrogate once, to make many predictions with it.

    If the campaign's model cannot build some of the designs in its space, a surrogate from the campaign folder asks
    the model about each design. One from a copy of the `surrogate` folder knows only the cases that were rejected.

    Args:
        folder: A campaign folder, or its `surrogate` folder wherever that has been copied.

    Returns:
        The surrogate. `osseo.predict` and `osseo.predict_table` take it in place of a folder.

    Raises:
        InputError: If the folder holds no surrogate, or a damaged one.

    Example:
        >>> surrogate = osseo.load("runs/quickstart")
        >>> answers = [osseo.predict(surrogate, {"cantilever_length": length}) for length in (8, 12, 16)]
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"no such folder: {folder}")
    surrogate_folder = readable_folder(folder / SURROGATE)
    if (surrogate_folder / SURROGATE_DESCRIPTION).is_file():
        surrogate = Surrogate.load(surrogate_folder)
        say_if_edited(folder)
        return _asking_the_model(surrogate, folder) if surrogate.can_reject else surrogate
    if (folder / SURROGATE_DESCRIPTION).is_file():
        return Surrogate.load(folder)
    raise InputError(f"{folder} holds no surrogate: make one with osseo train")


def _asking_the_model(surrogate: Surrogate, folder: Path) -> Surrogate:
    from osseo.campaign.spec.rejecting import rejections_in  # It loads the store and the model, which is slow.

    return replace(surrogate, rejections=rejections_in(folder))
