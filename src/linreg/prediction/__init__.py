"""The model at new points: predictions, means, effects, optima and calibration."""
