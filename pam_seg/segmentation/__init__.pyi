from .choice import ModelChooser as ModelChooser
from .editor import Editor as Editor
from .example import Example as Example
from .example import ExampleSource as ExampleSource
from .example import load_example as load_example
from .framing import Frame as Frame
from .hint_file import is_hints_file as is_hints_file
from .hint_file import load_hints as load_hints
from .hint_file import save_hints as save_hints
from .hints import Hints as Hints
from .learning.fitting import fit as fit
from .learning.simulation import next_click as next_click
from .model import Model as Model
from .predictors.base import Prediction as Prediction
from .predictors.base import Predictor as Predictor
from .predictors.base import register_predictor as register_predictor
from .result import Area as Area
from .result import Segmentation as Segmentation
from .scoring.clicks import ClickCounts as ClickCounts
from .scoring.clicks import count_clicks as count_clicks
from .scoring.evaluation import Evaluation as Evaluation
from .scoring.evaluation import evaluate as evaluate
from .scoring.trials import Failure as Failure
from .segmenter import Segmenter as Segmenter
from .segmenter import segment as segment

DEFAULT_SAMPLES: int
