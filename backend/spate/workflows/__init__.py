"""The runner, and a package of commands for each of the four questions."""
