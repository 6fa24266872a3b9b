"""A reader for each kind of source. Each has `read(source, sources, collector)`."""
