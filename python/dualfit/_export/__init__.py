"""A fitted model as a model file, a pickle or an ONNX graph."""
