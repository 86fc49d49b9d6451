"""Steps that the commands of the parent package are composed of."""
