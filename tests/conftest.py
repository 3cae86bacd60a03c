from hypothesis import settings

collect_ignore = ["cuda"]  # `make test-cuda` names them

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
