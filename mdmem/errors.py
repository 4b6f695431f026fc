"""Every failure that mdmem expects. A message says what failed and names the fix."""

from collections.abc import Callable

# How the core says that something was skipped, cut or degraded: one line, shown by the front end.
Notify = Callable[[str], None]
# How long work reports: what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


class MdmemError(Exception):
    """The root of the tree. `exit_code` is what the command line exits with.

    Where a command got part of the way, `partial` is its result for the part that was done.
    """

    exit_code = 70
    partial: object = None


class NotFound(MdmemError):
    """No such note, conversation, commit or file."""

    exit_code = 1


class UsageError(MdmemError):
    """The arguments do not make sense together."""

    exit_code = 2


class Refused(MdmemError):
    """The input was understood and not taken. Nothing was changed."""

    exit_code = 3


class ModelError(MdmemError):
    """The model could not be reached, or its answer could not be used."""

    exit_code = 4


class Unanswered(ModelError):
    """The model gave no usable answer to this request, and may well answer another."""


class WindowExceeded(Unanswered):
    """The request was longer than the model's context window."""


class StoreError(MdmemError):
    """A store is busy, damaged, unwritable or of a newer format."""

    exit_code = 5
