from .window import AnnotationWindow as AnnotationWindow
from .window import window_figure as window_figure
