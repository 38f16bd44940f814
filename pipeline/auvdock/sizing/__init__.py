"""Designs that a project's budget shapes: of a method's sizes, the largest that `cost` finds to fit."""

from auvdock.sizing.onboard import Onboard, tuning_for
from auvdock.sizing.record import Sizing, Trial, sizing_of
from auvdock.sizing.search import design_for

__all__ = ["Onboard", "Sizing", "Trial", "design_for", "sizing_of", "tuning_for"]
