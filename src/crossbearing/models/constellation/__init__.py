"""The option `constellation`: directions, gains and symbols of modulated sources."""
