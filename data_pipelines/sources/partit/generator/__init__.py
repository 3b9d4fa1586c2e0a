"""A generator of synthetic data in the layout of PartIt: furniture made of boxes, with descriptions and gold trees.
Each category's shapes belong here, with the renderer, the sentence templates and the writer of the folders."""
