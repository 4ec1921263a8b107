"""Training the recipes that have networks. Needs PyTorch."""
