"""Convolutions that compute each distinct input once. They run on a CPU, and are exact."""
