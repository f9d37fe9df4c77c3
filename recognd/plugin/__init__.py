"""The public plugin API. A plugin imports from here and from nowhere else in recognd."""

from recognd.plugin.inference import Network
from recognd.plugin.types import (
    ALIGNED_LANDMARKS,
    ALIGNED_SIZE,
    API_VERSION,
    Arrays,
    Box,
    Context,
    Detection,
    Detector,
    Download,
    Extractor,
    Floats,
    Image,
    Labels,
    LivenessCheck,
    Options,
    Runtime,
    Session,
    Source,
    hookimpl,
)
from recognd.protocol.errors import Unavailable

__all__ = [
    "ALIGNED_LANDMARKS",
    "ALIGNED_SIZE",
    "API_VERSION",
    "Arrays",
    "Box",
    "Context",
    "Detection",
    "Detector",
    "Download",
    "Extractor",
    "Floats",
    "Image",
    "Labels",
    "LivenessCheck",
    "Network",
    "Options",
    "Runtime",
    "Session",
    "Source",
    "Unavailable",
    "hookimpl",
]
