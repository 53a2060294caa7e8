"""The fast engine: a GGUF file's network, rebuilt for OpenVINO with products of 8-bit integers."""
