import gc

from hypothesis import settings

gc.set_threshold(100_000)  # compiling makes millions of objects

collect_ignore = ["browser", "cuda"]  # `make test-browser` and `make test-cuda` name them

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
