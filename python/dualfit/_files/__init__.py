"""Tables as people save them: reading for training and for prediction, and writing CSV.

Bytes (`source`) become rows (`delimited`, `excel`), then named columns of cells (`layout`,
`parquet`), then numbers and levels (`numbers`, `levels`). Only NumPy is imported up front.
"""

from .model import Column, FileError, Format, Table, TextColumn
from .prediction import Batch, read_batches
from .training import Description, TrainingData, read_training
from .writing import refuse_overwrite, write_csv

__all__ = [
    "Batch",
    "Column",
    "Description",
    "FileError",
    "Format",
    "Table",
    "TextColumn",
    "TrainingData",
    "read_batches",
    "read_training",
    "refuse_overwrite",
    "write_csv",
]
