"""The HTTP API with YuNet and SFace: its overhead, DeepFace's server beside it, and a crowd.

python -m benchmarks.api DATA MODELS [--deepface PYTHON] [--only PART]
"""
