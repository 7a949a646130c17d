"""The passes on ONNX models. They work on the protobuf, which keeps all that they do not touch."""
