"""Word classes that are learned from text alone, and the edge parser that reads them."""
