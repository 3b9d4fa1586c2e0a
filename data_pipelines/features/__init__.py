"""What a model gets beside its words: image features, part images, word vectors and a text encoder's features."""
