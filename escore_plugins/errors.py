"""The errors that users can put right. Each message is one sentence that says how."""


class EScoreError(Exception):
    """Base class of the expected errors."""


class InputError(EScoreError, ValueError):
    """A sequence, file or setting that cannot be used."""


class ModelError(EScoreError, RuntimeError):
    """A model that cannot be found, loaded or run."""
