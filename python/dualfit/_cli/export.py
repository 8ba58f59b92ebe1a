"""`dualfit export`: a saved model as a query for a warehouse, or as an ONNX graph."""

import sys
from argparse import Namespace

from .._base.atomic import atomic_write
from .._base.printing import visible
from .._estimators import load
from .console import DONE, Console
from .paths import check_outputs


def run(options: Namespace, console: Console) -> int:
    output = options.output or options.onnx or None
    if options.sql is None and output is None:
        raise ValueError("--onnx needs the name of a file, after it or after -o.")
    check_outputs({"--output": output}, [options.model])
    model, console.facts["output"] = load(options.model), output
    if options.sql is None:
        try:
            model.to_onnx(output)
        except ImportError as error:
            raise ValueError(str(error)) from None
        return DONE
    query = model.to_sql(options.table, options.sql, keep=options.id) + "\n"
    if output is not None:
        with atomic_write(output) as file:
            file.write(query.encode())
    elif console.json:
        console.facts["sql"] = query
    else:
        sys.stdout.buffer.write((visible(query) if sys.stdout.isatty() else query).encode())
    return DONE
