"""What every layer shares: photos, the classes, the Layout, and limits."""
