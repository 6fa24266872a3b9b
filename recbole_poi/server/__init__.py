"""A run folder behind HTTP. It needs the extra `serve`."""
