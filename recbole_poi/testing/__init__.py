"""The contract that every model passes, for the tests of a model of your own."""

from recbole_poi.testing.contract import ModelContract

__all__ = ["ModelContract"]
