"""The fast form's narrow work as loops that Numba compiles, for the CPU. Torch keeps the matrix products.

Nodes and merges are numbered as in `merging.Layout`, so a merge comes after its children. Kernels pass on tuples.

`nodes` are four tables with a row for each:

- `vectors`, as they enter a sum: raw for a word, and of length one for a span.
- `lengths`, of a word's vector or of `left + right`.
- `products`, of the unit vector with each image. The original adds those with the half of its scorer's first layer
  that reads the right item, then with the half that reads the left one.
- `tags`, which have no columns in the original.

`scorer` is the weight of a linear scorer and an empty bias, or the original's last weight and its first bias.

`sentences` are their `leaves`, their `sizes` with the markers, and `turns`: their merges in the order of making.
"""
