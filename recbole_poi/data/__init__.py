"""Check-ins and places: on disk, indexed, split and turned into evaluation cases."""
