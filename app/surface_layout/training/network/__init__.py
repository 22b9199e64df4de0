"""Training and export of the network cue. The only code that needs torch."""
