"""The one error that the modules report as it is."""


class Refusal(Exception):
    """What was asked cannot be done on this host. The message names the cause."""
