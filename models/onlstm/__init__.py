"""ON-LSTM (Shen et al. 2019): a language model whose master forget gates give trees.
Its settings, its recurrent layer, and the decoders that turn syntactic distances into trees."""
