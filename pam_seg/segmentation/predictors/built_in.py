"""The predictors that come with the package. Importing one registers it."""

from pam_seg.segmentation.predictors.cascade.stages import Cascade
from pam_seg.segmentation.predictors.pixel_classifier import PixelClassifier

__all__ = ["Cascade", "PixelClassifier"]
