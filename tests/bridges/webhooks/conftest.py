from tests.capture.conftest import certificates

__all__ = ["certificates"]
