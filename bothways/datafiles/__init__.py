"""Tables of measurements, read from files as people save them.

Every file becomes numbered lines of text (text.py, workbook.py), which pyarrow splits into cells.
The first lines give the Layout (layout.py), and the rows below become a DataTable (body.py). Only
the columns that a fit selects are turned into numbers (numbers.py, dates.py).
"""

from bothways.datafiles.dates import TimeAxis
from bothways.datafiles.read import read_covariance, read_matrix, read_table, sheets_of
from bothways.datafiles.table import DataTable, Selection

__all__ = [
    "DataTable",
    "Selection",
    "TimeAxis",
    "read_covariance",
    "read_matrix",
    "read_table",
    "sheets_of",
]
