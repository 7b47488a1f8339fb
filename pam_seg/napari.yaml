name: pam_seg
display_name: pam_seg
categories: [Annotation, Segmentation, Measurement]
contributions:
  commands:
    - id: pam_seg.panel
      title: Segment from strokes, clicks and boxes
      python_name: pam_seg.gui.napari_plugin.panel:Panel
  widgets:
    - command: pam_seg.panel
      display_name: Annotate
  menus:
    napari/layers/segment:
      - command: pam_seg.panel
