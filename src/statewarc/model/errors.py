"""Errors that a user can act on. Each message is one line that names the cause and the way out."""


class StatewarcError(Exception):
    """The job could not be done. Commands exit with status 1."""


class InputError(StatewarcError):
    """Wrong usage or input. Commands exit with status 2."""
