"""The errors that users see for bad input."""

from collections.abc import Collection


class RefprobeError(ValueError):
    """A fault that the user can mend. Its message names the cause and the cure."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. A traceback would add only local paths."""
        return [f"{type(self).__name__}: {self}"]


class Unsupported(RefprobeError):
    """The corpus or model is sound, but lacks what one experiment needs. A report can go on without it."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise RefprobeError(f"{name} is {value!r}. Choose one of: {', '.join(map(str, choices))}.")
