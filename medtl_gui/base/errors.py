"""Failures that a user can understand and act on."""


class MedTLError(Exception):
    """Its text is plain language that names the cause, fit for a dialog or for stderr."""


class Cancelled(Exception):
    """The user stopped the work."""


def is_unexpected(error: BaseException) -> bool:
    """A fault of MedTL's own, as opposed to one whose cause the user can be told."""
    return not (
        isinstance(error, MedTLError | MemoryError) or (isinstance(error, OSError) and error.strerror)
    )


def describe(error: BaseException) -> str:
    """What to tell the user about any failure."""
    if isinstance(error, MedTLError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "This computer ran out of memory."
    return f"Something unexpected went wrong ({type(error).__name__}: {error})."
