"""The methods and signal models beside the default. Each hands its fits to `inference`."""
