"""A trained model: encoder, networks and calibration; saving, loading and export."""
