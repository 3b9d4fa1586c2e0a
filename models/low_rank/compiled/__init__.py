"""The loss of a normalised low-rank PCFG and its gradient, written out in NumPy and Numba for one core of a CPU.

Such a grammar is small, so autograd would spend longer on its hundreds of calls than on their arithmetic.
`LowRankPCFG.plain_loss` is the plain form. A name such as `of_logits` is the gradient with respect to `logits`.
"""
