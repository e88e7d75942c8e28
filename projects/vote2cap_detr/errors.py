class InputError(ValueError):
    """A fault in the user's files or options. Commands print it without a traceback."""
