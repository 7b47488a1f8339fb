"""Objects in the formats of other programs: COCO, YOLO and GeoJSON."""
