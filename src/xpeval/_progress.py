"""The progress bar for long work."""

import sys
from typing import Any

DELAY = 2.0


def progress_bar(total: int, description: str, progress: bool | None) -> Any:
    """A tqdm bar: at once if `progress`, never if False, and by default after a delay, for a person to see."""
    from tqdm import tqdm

    in_notebook = "ipykernel" in sys.modules
    watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    hidden = not (watched if progress is None else progress)
    return tqdm(total=total, desc=description, disable=hidden, delay=0 if progress else DELAY, leave=bool(progress))
