"""The one error that means: the input or the call is at fault, not nearkin."""


class InputError(ValueError):
    """Names the cause and the remedy. The command line prints it and exits with status 2."""


class RowError(InputError):
    """About one row of an array. The message has `{row}` in place of its position."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message.replace("{row}", str(row)))
        self._message, self.row = message, int(row)

    def shifted(self, rows_before: int) -> "RowError":
        """For an array of which this one is a part."""
        return RowError(self._message, self.row + rows_before)

    def __reduce__(self) -> tuple:
        return RowError, (self._message, self.row)
