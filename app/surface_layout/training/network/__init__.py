"""Training and export of the networks. The only code that needs torch."""
