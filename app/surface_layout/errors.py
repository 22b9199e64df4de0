"""Faults that the user can mend. Every message names the cause and, where there is one, the remedy."""


class SurfaceLayoutError(Exception):
    """Base of every error that this package raises on purpose."""


class PhotoError(SurfaceLayoutError):
    """The photo is empty, damaged or too small."""


class UnsupportedPhotoError(PhotoError):
    """The bytes are in no image format that we read."""


class PhotoTooLargeError(PhotoError):
    """The photo is past a stated limit."""


class OptionError(SurfaceLayoutError):
    """An option has a value that cannot be used."""


class ModelError(SurfaceLayoutError):
    """A model is missing, damaged or in a newer format."""


class DataSetError(SurfaceLayoutError):
    """Training or evaluation data cannot be used as it is."""
