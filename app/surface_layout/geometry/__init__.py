"""Cameras and perspective: lenses, poses, lines, vanishing points and the horizon."""
