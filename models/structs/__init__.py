"""Dynamic programs over a PCFG in Chomsky normal form: inside, outside, Viterbi, MBR and sampling.
The networks that give the rules belong with their model families."""
