"""Streams datasets larger than RAM to a GPU, as shuffled and preprocessed minibatches.

`open` makes a `Dataset` of files or arrays, a `Loader` yields its rows in batches, and a `Writer`
takes results back to a file:

    data = gpufeed.open({"x": "images.npy", "y": "labels.npy"})
    for batch in gpufeed.Loader(data, 256, shuffle=True, framework="torch"):
        step(batch["x"], batch["y"])
"""

from ._dataset import Dataset, Field, Stats
from ._errors import ArgumentError, CheckpointError, ColumnError, DataError, DeviceError, Error, ExchangeError, ExistingFileError, FileError, FilePermissionError, FrameworkError, MemoryLimitError, MissingFileError, SettingError, SourceError, StateError
from ._loader import Loader
from ._native import Array
from ._open import open
from ._tools import convert, doctor
from ._transforms import Cast, Normalize, Scale, Transform
from ._values import Report
from ._writer import Writer
from ._native import VERSION as _VERSION

__version__ = _VERSION
__all__ = ['ArgumentError', 'Array', 'Cast', 'CheckpointError', 'ColumnError', 'DataError', 'Dataset', 'DeviceError', 'Error', 'ExchangeError', 'ExistingFileError', 'Field', 'FileError', 'FilePermissionError', 'FrameworkError', 'Loader', 'MemoryLimitError', 'MissingFileError', 'Normalize', 'Report', 'Scale', 'SettingError', 'SourceError', 'StateError', 'Stats', 'Transform', 'Writer', 'convert', 'doctor', 'open']
