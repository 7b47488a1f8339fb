from .example import Example as Example
from .example import ExampleSource as ExampleSource
from .example import load_example as load_example
from .hints import Hints as Hints
