"""Adapts RecBole: the model interface, its config, its data set and its batches."""

from recbole_poi.host.compat.patches import apply_patches

apply_patches()
