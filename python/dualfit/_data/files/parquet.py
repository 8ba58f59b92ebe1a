"""Read a Parquet file in blocks, with PyArrow."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from .shared import BLOCK_CELLS, Block, Cells, Origin


def _cells(array: Any) -> Cells:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind = array.type
    fraction = pa.types.is_floating(kind) or (pa.types.is_decimal(kind) and kind.scale > 0)
    if fraction or pa.types.is_integer(kind):
        doubles = array.cast(pa.float64(), safe=False)
        values = np.array(doubles.to_numpy(zero_copy_only=False), np.float64)
        if fraction or not (np.abs(values) >= 2**53).any():  # a long identifier keeps its digits
            return values
    try:
        texts = pc.replace_substring(array.cast(pa.string()), "\0", "").fill_null("")
    except pa.ArrowException:  # lists, structures and raw bytes
        return ["" if value is None else repr(value) for value in array.to_pylist()]
    cells: list[str] = texts.to_numpy(zero_copy_only=False).tolist()
    return cells


class ParquetGrid:
    def __init__(self, stream: IO[bytes], origin: Origin) -> None:
        try:
            import pyarrow as pa
            import pyarrow.parquet as pq
        except ImportError:
            raise origin.error(
                "reading Parquet needs an extra: pip install 'dualfit[parquet]'. Or save it as CSV."
            ) from None
        self.origin = origin
        self._failures = (pa.ArrowException, OSError)
        try:
            # Buffered and with no read-ahead, or a whole row group would be held in memory.
            self._file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        except self._failures as error:
            raise self._damaged(error) from None
        self.names: list[str] = self._file.schema_arrow.names
        origin.check_width(len(self.names))

    def _damaged(self, error: Exception) -> Exception:
        reason = " ".join(str(error).split())
        return self.origin.error(f"is not a readable Parquet file ({reason}). Export it again.")

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        names = [self.names[position] for position in positions]
        size = max(200, 8 * BLOCK_CELLS // max(1, len(names)))  # packed cells are smaller
        done = 0
        try:
            for batch in self._file.iter_batches(size, columns=list(set(names)), use_threads=False):
                lines = done + 1 + np.arange(batch.num_rows, dtype=np.int64)
                done += batch.num_rows
                yield Block([_cells(batch.column(name)) for name in names], lines)
        except self._failures as error:
            raise self._damaged(error) from None
