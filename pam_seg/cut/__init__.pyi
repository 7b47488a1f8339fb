from .graph import GraphSolver as GraphSolver
from .lattice import Offset as Offset
from .lattice import edge_ends as edge_ends
