"""The predictors that come with the package. Importing one registers it."""

from pam_seg.segmentation.predictors.box_prior import BoxPrior
from pam_seg.segmentation.predictors.cascade.stages import Cascade
from pam_seg.segmentation.predictors.classifier.predictor import PixelClassifier
from pam_seg.segmentation.predictors.classifier.strokes.predictor import StrokeClassifier
from pam_seg.segmentation.predictors.convnet.predictor import ConvNet
from pam_seg.segmentation.predictors.given_map import GivenMap
from pam_seg.segmentation.predictors.sam.predictor import SegmentAnything
from pam_seg.segmentation.predictors.thin_parts import ThinParts

__all__ = [
    "BoxPrior",
    "Cascade",
    "ConvNet",
    "GivenMap",
    "PixelClassifier",
    "SegmentAnything",
    "StrokeClassifier",
    "ThinParts",
]
