from .graph import GraphSolver as GraphSolver
from .grid import GridSolver as GridSolver
from .lattice import Offset as Offset
from .lattice import edge_ends as edge_ends
