"""Pictures and file formats of a Layout."""
