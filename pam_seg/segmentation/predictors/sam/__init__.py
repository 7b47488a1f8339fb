"""Segment Anything 2.1 as a member of the panel. Only `runtime` needs the extra `sam`."""
