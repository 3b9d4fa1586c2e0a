"""A grid file and `key=value` arguments into frozen, typed settings, and those into trials.
The code here reads neither the data nor the store."""
