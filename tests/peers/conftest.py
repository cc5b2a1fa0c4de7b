from hypothesis import HealthCheck, settings

# These two have an environment of their own, and `make test-peers` names them.
collect_ignore = ["test_paddle.py", "test_tvm.py"]

settings.register_profile(
    "peers",
    max_examples=250,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("peers")
