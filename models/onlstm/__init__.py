"""Ordered neurons (Shen et al. 2019): a language model whose forget gates give trees."""
