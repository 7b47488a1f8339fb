"""The graph of the regions of a label image, such as superpixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from skimage.graph import pixel_graph
from skimage.segmentation import find_boundaries

from pam_seg._util.types import Floats
from pam_seg.mrf.energy import as_floats


@dataclass(frozen=True, eq=False)
class LabelGraph:
    """One node for each label, in ascending order, and an edge wherever two labels touch.

    Attributes
    ----------
    nodes : int array of the image's shape
        Each pixel's node, so ``x[graph.nodes]`` paints a labelling of the nodes.
    sizes : (n_nodes,) int array
        Each node's count of pixels.
    pairs : (n_pairs, 2) int array
        The nodes that touch, the lower first.
    lengths : (n_pairs,) int array
        How many faces of pixels each pair shares.
    """

    nodes: np.ndarray
    sizes: np.ndarray
    pairs: np.ndarray
    lengths: np.ndarray

    def means(self, image: ArrayLike) -> Floats:
        """Return each node's mean: (n_nodes,), or (channels, n_nodes) if channels come last."""
        values = as_floats(image, "the image")
        if values.shape == self.nodes.shape:
            return np.bincount(self.nodes.ravel(), values.ravel()) / self.sizes
        if values.shape[:-1] != self.nodes.shape:
            raise ValueError(
                f"the image has shape {values.shape}, but the labels have {self.nodes.shape}"
            )
        return np.array([self.means(channel) for channel in np.moveaxis(values, -1, 0)])


def label_graph(labels: ArrayLike) -> LabelGraph:
    """Return the graph of a label image, for `GraphEnergy` and `LinearGraphEnergy`.

    Parameters
    ----------
    labels : int array with any number of axes
        As from `skimage.segmentation.slic`. The labels need not be consecutive, and 0 is a
        region like any other.
    """
    labels = np.asarray(labels)
    if labels.dtype.kind not in "biu":
        raise TypeError(f"labels must be integers; got dtype {labels.dtype}")
    if labels.ndim == 0 or labels.size == 0:
        raise ValueError(f"labels must be an image with pixels; got shape {labels.shape}")
    _, nodes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    nodes = nodes.reshape(labels.shape)
    ends = np.empty((2, 0), np.intp)
    if len(sizes) > 1:
        links, pixels = pixel_graph(find_boundaries(nodes), connectivity=1)
        ends = nodes.ravel()[pixels][np.array(links.nonzero())]
    pairs, lengths = np.unique(ends.T[ends[0] < ends[1]], axis=0, return_counts=True)
    return LabelGraph(nodes, sizes, pairs, lengths)
