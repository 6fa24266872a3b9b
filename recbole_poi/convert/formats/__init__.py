"""File formats. Each yields batches of cells under our column names."""
