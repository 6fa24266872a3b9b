"""Words, language, sentiment and topics of the training texts."""
