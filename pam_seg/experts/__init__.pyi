from .noise import Exponential as Exponential
from .noise import Gumbel as Gumbel
from .noise import Laplace as Laplace
from .noise import NoiseLaw as NoiseLaw
from .noise import Uniform as Uniform
from .perturb import Sampler as Sampler
from .perturb import perturb_and_minimize as perturb_and_minimize
