"""Tracing, passes and native programs."""
