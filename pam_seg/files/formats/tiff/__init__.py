"""TIFF, with the axes and geometry of ImageJ, OME and GeoTIFF, by tifffile."""
