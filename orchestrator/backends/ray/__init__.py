"""Everything that calls Ray: starting or joining a cluster, reading data, and running trials with Tune.
What runs next, and what a trial asks for, is decided in `scheduling/`."""
