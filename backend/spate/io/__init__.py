"""Reading users' files and writing run folders."""
