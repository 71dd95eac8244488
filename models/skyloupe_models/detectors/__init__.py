"""Object detectors, of which only the class of people is used."""
