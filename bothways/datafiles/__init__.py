"""Tables of measurements, read from files as people save them.

Bytes become a Grid of text cells (text.py, workbook.py), its first rows give the Layout
(layout.py), and the rows below become a DataTable (body.py). Only the columns that a fit
selects are turned into numbers (numbers.py, dates.py).
"""

from bothways.datafiles.dates import TimeAxis
from bothways.datafiles.read import read_matrix, read_table
from bothways.datafiles.selection import Selection
from bothways.datafiles.table import DataTable

__all__ = ["DataTable", "Selection", "TimeAxis", "read_matrix", "read_table"]
