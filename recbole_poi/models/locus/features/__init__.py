"""The groups of Locus's features, a file each. `registry.py` lists them."""
