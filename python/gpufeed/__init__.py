"""Streams datasets larger than RAM to a GPU, as shuffled and preprocessed minibatches.

`open` makes a `Dataset` of files or arrays, a `Loader` yields its rows in batches, and a `Writer`
takes results back to a file:

    data = gpufeed.open({"x": "images.npy", "y": "labels.npy"})
    for batch in gpufeed.Loader(data, 256, shuffle=True, framework="torch"):
        step(batch["x"], batch["y"])
"""

from ._augmentation import ColorJitter, CutMix, MixUp, RandomChoice, RandomErasing, RandomGrayscale
from ._combine import concat, mix
from ._contents import Stats
from ._dataset import Dataset
from ._errors import (
    ArgumentError,
    CheckpointError,
    ColumnError,
    DataError,
    DeviceError,
    Error,
    ExchangeError,
    ExistingFileError,
    FileError,
    FilePermissionError,
    FrameworkError,
    MemoryLimitError,
    MissingFileError,
    SettingError,
    SourceError,
    StateError,
)
from ._fields import Field
from ._loader import Loader
from ._native import VERSION as _VERSION
from ._native import Array
from ._open import open
from ._passes import Feed
from ._tools import convert, doctor
from ._transforms import (
    Cast,
    CenterCrop,
    ChannelsFirst,
    Clip,
    CustomKernel,
    FillNaN,
    Log1p,
    Normalize,
    OneHot,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
    Scale,
    Transform,
)
from ._values import Report
from ._writer import Writer

__version__ = _VERSION
__all__ = [
    "ArgumentError",
    "Array",
    "Cast",
    "CenterCrop",
    "ChannelsFirst",
    "CheckpointError",
    "Clip",
    "ColorJitter",
    "ColumnError",
    "CustomKernel",
    "CutMix",
    "DataError",
    "Dataset",
    "DeviceError",
    "Error",
    "ExchangeError",
    "ExistingFileError",
    "Feed",
    "Field",
    "FileError",
    "FilePermissionError",
    "FillNaN",
    "FrameworkError",
    "Loader",
    "Log1p",
    "MemoryLimitError",
    "MissingFileError",
    "MixUp",
    "Normalize",
    "OneHot",
    "Pad",
    "RandomChoice",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Report",
    "Resize",
    "Scale",
    "SettingError",
    "SourceError",
    "StateError",
    "Stats",
    "Transform",
    "Writer",
    "concat",
    "convert",
    "doctor",
    "mix",
    "open",
]
