"""What outcomes say of the predictions: the shifts and sizes that decisions take up, calibration, and team files."""
