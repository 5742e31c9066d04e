"""A loader's report."""

from . import _native
from ._values import Report


class LoaderReport(Report):
    """Where a loader's time and memory have gone. Printing it gives the verdict."""

    _scalars: dict[str, float]

    def __init__(self, native: _native.Loader, reset: bool) -> None:
        data, self._scalars = native.report(reset)
        super().__init__(Report.parse(data))
        self._text = f"{self.rows_per_second:,.0f} rows/s on {native.device()}. {self.verdict}"

    def scalars(self) -> dict[str, float]:
        """The figures as flat names and numbers, for TensorBoard or another logger."""
        return dict(self._scalars)
