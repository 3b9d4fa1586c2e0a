"""Which trials run next, what resources they ask for, and what follows a worker's death.
The code here knows no Ray, so it is tested without a cluster."""
