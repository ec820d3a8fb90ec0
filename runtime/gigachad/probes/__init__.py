"""Measuring the checks and the models themselves."""
