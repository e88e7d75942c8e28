class InputError(ValueError):
    """A fault in the user's files or options. Commands print it without a traceback."""


class SettingError(InputError):
    """A model cannot be built as described. Whoever read the description adds its file's name."""
