"""The applications of section 10: photo pop-up, and objects in perspective."""
