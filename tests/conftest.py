import os

from hypothesis import HealthCheck, settings

# Idle BLAS threads spin, which slows the other xdist workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "exactprob",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("exactprob")
