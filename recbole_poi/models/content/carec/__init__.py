"""CARec: three fixed preferences guide an adaptive BPR."""
