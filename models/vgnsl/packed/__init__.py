"""VG-NSL for several seeds at once, for a GPU. Tests hold it equal to `plain.py`.

Every tensor has the seed as its first axis, and no operator mixes seeds. A step's shapes follow from those of its
inputs, and it reads no value back to the host, so it can be replayed as a CUDA graph. It scatters nothing but the
embedding's gradient, since a GPU must sort in order to scatter deterministically.

Parses are aligned at their ends, as in `models.vgnsl.merging`. Every sentence ends in padding, and one that is not yet
at work merges that. A node is a place in the padded sentence or, numbered after those, a level's merge.
"""
