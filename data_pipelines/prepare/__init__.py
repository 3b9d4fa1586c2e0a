"""From photographs and raw captions to a prepared set: readers, the jobs that workers run, and the assembly."""
