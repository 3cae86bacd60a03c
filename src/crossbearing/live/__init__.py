"""Results as they come, on a web page and in the forms that the KrakenSDR's tools poll for."""
