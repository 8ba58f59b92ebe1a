"""Tables as people save them: reading for training and for prediction, and writing CSV.

Bytes (`source`) become rows (`delimited`, `excel`), then named columns of cells (`layout`,
`parquet`), then numbers and levels (`numbers`, `levels`). Only NumPy is imported up front.
"""

from .prediction import Batch, Schema, read_batches, read_whole
from .shared import FileError, Format, Table
from .training import Description, TrainingData, read_training
from .writing import refuse_overwrite, write_csv

__all__ = [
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
    "write_csv",
]
