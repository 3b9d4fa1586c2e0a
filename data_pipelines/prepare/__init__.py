"""The steps of `treesweep prepare`, which turn raw text, treebanks and photographs into a prepared data set."""
