"""What a robot needs from a Layout."""
