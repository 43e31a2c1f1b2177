"""What ``set_output`` has asked a transformer for."""

from sklearn import get_config


def output_kind(transformer: object) -> str:
    """One of ``"default"``, ``"pandas"`` and ``"polars"``."""
    chosen = getattr(transformer, "_sklearn_output_config", {})
    return str(chosen.get("transform", get_config()["transform_output"]))
