"""The path under which the manual of 0.1.0 showed the types of a table plan. They are public at the top level."""

from auvdock import Axis, Grid, Move, TablePlan, Tables

__all__ = ["Axis", "Grid", "Move", "TablePlan", "Tables"]
