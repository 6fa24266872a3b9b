"""Numerical building blocks over arrays and tensors. They know nothing of RecBole or of files."""
