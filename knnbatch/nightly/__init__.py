"""The inbox, the run that empties it, and what needs a person."""
