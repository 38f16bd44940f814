"""Stable-Baselines3 models: all that lies between the raw observation and the action."""
