import onnxruntime


def pytest_report_header():
    return f"ONNX Runtime {onnxruntime.__version__}"
