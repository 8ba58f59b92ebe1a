"""Measures and constraints: what they are, the named ones, and their text form."""

from .tree import Between, Constraint, Custom, Measure

__all__ = ["Between", "Constraint", "Custom", "Measure"]
