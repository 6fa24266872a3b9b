"""Tables and web pages in which users' text stays text."""
