"""Report sections of the river temperature commands."""
