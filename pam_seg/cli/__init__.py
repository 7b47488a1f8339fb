"""The `pam-seg` command: one short module for each subcommand."""

from .app import app, main

__all__ = ["app", "main"]
