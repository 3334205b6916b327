"""What the Python tests of all targets share."""
