"""The analyses of Kojima et al. (2020), from the store. Gold may be read here: selection is over."""
