"""The one family of errors that users see. Each message is one line that names the cause."""


class FalcnError(Exception):
    """The base of all errors whose cause the user can fix."""


class PictureError(FalcnError):
    """A file or an array is no usable picture."""


class ModelError(FalcnError):
    """A model file is missing, damaged or from a newer release."""
