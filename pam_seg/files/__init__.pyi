from .tables import Table as Table
from .tables import read_table as read_table
