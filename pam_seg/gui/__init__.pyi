from .controller import Controller as Controller
from .session import Session as Session
from .window import AnnotationWindow as AnnotationWindow
from .window import window_figure as window_figure
