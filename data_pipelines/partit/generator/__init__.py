"""A generated set in the layout of PartIt: furniture made of boxes, with descriptions and gold trees."""
