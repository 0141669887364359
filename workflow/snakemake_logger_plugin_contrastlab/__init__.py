"""`snakemake --logger contrastlab`: a display of progress, in place of Snakemake's own output."""

import logging

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    writes_to_stream = has_filter = True
    writes_to_file = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        # Only now, as Snakemake imports every plugin whenever it starts.
        from contrastlab.cli.display import Display

        self._display = Display()

    def emit(self, record: logging.LogRecord) -> None:
        self._display.take(record, self.format(record))

    def close(self) -> None:
        self._display.close()
        super().close()
