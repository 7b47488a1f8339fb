"""Train the shipped cascade.

DATA holds the sets named in training/datasets.py. train_models.py puts the result on the panels.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from pam_seg.segmentation.learning.cascade_training import train_cascade
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.stages import TrainingSet
from scripts.training.crops import Subjects
from scripts.training.examples import cascade_examples

N_EXAMPLES = 1600

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    examples = list(cascade_examples(Subjects(args.data, rng), N_EXAMPLES, rng))
    training = TrainingSet(examples, range(len(examples)))
    cascade = train_cascade(training, rng, Pool(None, None, progress=True))
    args.output.write_text(json.dumps(cascade.state()))
