"""What all training shares: the loop, batching, device choice and run metadata."""
