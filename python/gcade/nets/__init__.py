"""Neural networks. `network` and `devices` load without PyTorch; the other modules need the extra `nets`."""
