"""Captions, image features, trees and word vectors: reading, checking and batching."""
