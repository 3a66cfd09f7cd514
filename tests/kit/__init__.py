"""What the tests and the benchmark share: inputs, real clients and a machine with no ROCm."""
