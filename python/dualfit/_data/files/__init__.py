"""Tables as people save them: reading for training and for prediction, and writing.

A library parses the file (`delimited`, `workbook`, `parquet`), `layout` finds the table in it, and
its columns (`stored`) become `numbers` or `levels`. The core says what each cell's text means.
"""

from .prediction import Batch, Schema, read_batches, read_whole
from .shared import FileError, Format, Table
from .training import Asked, Description, TrainingData, read_training
from .writing import refuse_overwrite, write_table

__all__ = [
    "Asked",
    "Batch",
    "Description",
    "FileError",
    "Format",
    "Schema",
    "Table",
    "TrainingData",
    "read_batches",
    "read_training",
    "read_whole",
    "refuse_overwrite",
    "write_table",
]
