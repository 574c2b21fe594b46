"""Checks of a fit's assumptions, as plain functions of its state."""
