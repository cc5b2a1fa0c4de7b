"""Runs ONNX Runtime's ScatterElements, ScatterND and GatherElements on strew."""

from importlib.resources import files

from strew._extras import requires_extra

with requires_extra("onnxruntime"):
    from onnxruntime import SessionOptions

__all__ = ["library_path", "register"]


def library_path() -> str:
    """Returns the path of the custom-operator library, which any language's runtime can load."""
    return str(files("strew") / "libstrew_onnxruntime.so")


def register(session_options: SessionOptions) -> None:
    """Makes the sessions created with these options run the three operators on strew.

    Set `intra_op_num_threads` first: strew divides its work by that number.
    """
    if not isinstance(session_options, SessionOptions):
        raise TypeError(f"expected SessionOptions, not {type(session_options).__name__}")
    library = library_path()
    if session_options.intra_op_num_threads > 0:
        threads = min(session_options.intra_op_num_threads, 1024)
        session_options.add_session_config_entry("strew.threads", str(threads))
    session_options.register_custom_ops_library(library)
