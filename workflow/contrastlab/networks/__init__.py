"""The networks in plain PyTorch. fast/ has subclasses that compute the same with less work."""
