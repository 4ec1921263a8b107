"""The one exception that bad input raises."""


class InputError(ValueError):
    """A file, dataset, setting or argument that gcade cannot use. The message names the cause and the remedy."""
