from tests.ops.conftest import device, label_loop, rng

__all__ = ["device", "label_loop", "rng"]
