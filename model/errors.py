"""Errors that a user can mend."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(Exception):
    """A mistake in input or set-up. The message names the cause and the way out."""


class BadMessageError(ValueError):
    """One line or record cannot be used. Those around it still can."""


def explain(error: "ValidationError") -> str:
    """Return a validation error as one line, without echoing the input."""
    problems = []
    for problem in error.errors(include_input=False, include_url=False):
        field = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)
