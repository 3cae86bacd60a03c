"""The options `spread` and `uncorrelated`, whose sources' covariances simply add."""
