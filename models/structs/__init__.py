"""Dynamic programs over a PCFG in Chomsky normal form, apart from the networks that give its rules.

A chart is indexed by a span's first and last item.
"""
