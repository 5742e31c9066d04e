"""The exceptions. Each derives from `Error` and from the built-in class that it resembles."""

import errno


class Error(Exception):
    """Anything that gpufeed raises. The message names the cause and, if there is one, the cure."""


class DataError(Error, ValueError):
    """A file's contents cannot be used, or columns do not fit together."""


class ColumnError(DataError, KeyError):
    """There is no column of that name."""

    __str__ = Exception.__str__


class SettingError(Error, ValueError):
    """An argument, or a launcher's variable, has a value that cannot work."""


class ArgumentError(SettingError, TypeError):
    """An argument has the wrong type."""


class CheckpointError(Error, ValueError):
    """A state is damaged, or belongs to other data."""


class MemoryLimitError(Error, MemoryError):
    """A memory limit was reached, or an allocation was refused."""


class DeviceError(Error, RuntimeError):
    """There is no GPU to use, or its driver refused a call."""


class SourceError(Error, RuntimeError):
    """A column's own reader failed. Its exception is the `__cause__`."""


class StateError(Error, RuntimeError):
    """A loader or a writer was used after it closed or stopped, or in a forked child."""


class ExchangeError(Error, BufferError):
    """An array cannot be exchanged through DLPack in the way that was asked."""


class FrameworkError(Error, ImportError):
    """The framework that was asked for is not installed."""


class FileError(Error, OSError):
    """The operating system refused a file."""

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
