"""The readers of files, with what is asked of them as keywords."""

from dualfit._data import files


def read_training(path, form=None, **asked):
    return files.read_training(path, files.Asked(**asked), form)


def read_batches(path, levels, identifier=None, form=None, **schema):
    form = form or files.Format(empty_rows=None)
    return files.read_batches(path, files.Schema(levels, **schema), form, identifier)
