"""Parsers, and the contract by which the orchestrator trains them."""
