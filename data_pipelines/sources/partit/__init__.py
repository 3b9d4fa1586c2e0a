"""PartIt (Hong et al. 2021): objects as sequences of part images, each with a sentence.
What is specific to that data set belongs here: its readers, categories, tokeniser, annotations and statistics."""
