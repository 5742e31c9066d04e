"""The exceptions. Each derives from `Error` and from the built-in class that it resembles.

An attribute is `None` where a failure has no such thing. The native module sets the others on the
instance, so pickling keeps them.
"""

import errno


class Error(Exception):
    """Anything that gpufeed raises. The message names the cause and, if there is one, the cure."""


class DataError(Error, ValueError):
    """A file's contents cannot be used, or columns do not fit together."""

    path: str | None = None
    """The file whose contents are at fault."""
    column: str | None = None
    """The column that does not suit the call."""
    view: str | None = None
    """The kind of view that cannot be made or cannot answer, such as "concat" or "pack"."""


class ColumnError(DataError, KeyError):
    """There is no column of that name."""

    __str__ = Exception.__str__


class SettingError(Error, ValueError):
    """An argument, or a launcher's variable, has a value that cannot work."""

    @property
    def setting(self) -> str | None:
        """The argument or the variable. A message about a single one begins with its name."""
        name, colon, _ = str(self).partition(": ")
        return name if colon and name.isidentifier() else None


class ArgumentError(SettingError, TypeError):
    """An argument has the wrong type."""


class CheckpointError(Error, ValueError):
    """A state is damaged, or belongs to other data."""

    what: str | None = None
    """The first thing that differs, such as "rows" or "column"."""
    saved: str | None = None
    """What the state has there, as text."""
    found: str | None = None
    """What the loader has there, as text."""


class MemoryLimitError(Error, MemoryError):
    """A memory limit was reached, or an allocation was refused."""

    setting: str | None = None
    """The limit to raise, such as "memory_limit". It is `None` if the GPU has too little free."""
    needed_bytes: int | None = None
    allowed_bytes: int | None = None
    """The limit. For held batches or a large image, it is what the limit leaves for those."""


class DeviceError(Error, RuntimeError):
    """There is no GPU to use, or its driver refused a call."""

    call: str | None = None
    """The driver's function."""
    code: int | None = None
    """Its `CUresult`."""


class SourceError(Error, RuntimeError):
    """A column's own reader failed. Its exception is the `__cause__`."""

    row: int | None = None
    """The first row that was asked for."""


class StateError(Error, RuntimeError):
    """A loader or a writer was used after it closed or stopped, or in a forked child."""


class ExchangeError(Error, BufferError):
    """An array cannot be exchanged through DLPack in the way that was asked."""


class FrameworkError(Error, ImportError):
    """The framework that was asked for is not installed."""


class FileError(Error, OSError):
    """The operating system refused a file."""

    @property
    def path(self) -> str | None:
        """The file, which is `OSError.filename` under the name that `DataError` uses."""
        return None if self.filename is None else str(self.filename)

    def __str__(self) -> str:
        return str(self.strerror)


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file."""


class ExistingFileError(FileError, FileExistsError):
    """Something is already there."""


class FilePermissionError(FileError, PermissionError):
    """The file may not be read or written."""


def os_error(message: str, code: int | None, path: str) -> FileError:
    classes: dict[int | None, type[FileError]] = {
        errno.ENOENT: MissingFileError,
        errno.EEXIST: ExistingFileError,
        errno.EACCES: FilePermissionError,
        errno.EPERM: FilePermissionError,
    }
    return classes.get(code, FileError)(code, message, path)
