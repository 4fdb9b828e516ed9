"""The errors that are shown to users as they are: each message names its cause in plain words.

Messages never hold a file name, which may identify a patient. The caller adds one if it wants to.
"""


class UroLensError(Exception):
    """A problem that the user can understand and act on."""


class UnreadableError(UroLensError):
    """The file is empty, damaged, of an unknown kind or past a limit. Status `error`."""


class ModelError(UroLensError):
    """The model cannot be used, whatever the image. Status `error`."""

    @classmethod
    def of_file(cls, name: str, fault: str) -> "ModelError":
        return cls(
            f"The model cannot be used: its {name} is {fault}. Copy the model's whole folder "
            "again or, for a model that ships, install UroLens again."
        )


class DeviceError(UroLensError):
    """The GPU cannot do the work, whatever the image. Status `error`."""

    @classmethod
    def of_failure(cls, error: Exception) -> "DeviceError":
        return cls(
            f"The GPU failed: {str(error).strip()[:300]} Run `urolens doctor`, or set "
            "UROLENS_DEVICE=cpu."
        )


class RefusedError(UroLensError):
    """The image opens but is not something we can assess. Status `refused`."""


class NoScaleError(RefusedError):
    """The file gives no plausible pixel size, and the user gave none."""


class ScaleConflictError(NoScaleError):
    """The stated scale contradicts the slide's own, and the user has not said which is right."""


CHOOSE_SCALE = "Say which is right: --prefer-scale stated, or --prefer-scale file."
"""What a command adds to that."""


class SeveralScenesError(UnreadableError):
    """The file holds several images of tissue, and none was chosen."""

    def __init__(self, count: int) -> None:
        super().__init__(f"This file holds {count} images of tissue. Export each by itself.")
        self.count = count

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return type(self), (self.count,)


class WrongStainError(RefusedError):
    """The stain belongs to another organ's model."""

    def __init__(self, message: str, suggested_organ: str) -> None:
        super().__init__(message)
        self.suggested_organ = suggested_organ
