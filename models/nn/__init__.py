"""Neural layers and losses that several model families share, and the part encoder's settings.
A layer that only one family needs belongs in that family's folder."""
