"""Data for training and scoring: readers of captions, image features, trees and word vectors, with their checks.
The corpus types, Parquet shards, batching, and file access on a disk or in a bucket belong here too."""
