"""The `pam-seg` command: one short module for each subcommand."""

from pam_seg.cli.app import app, main

__all__ = ["app", "main"]
