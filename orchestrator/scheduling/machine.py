"""What this machine has. In a container, that is the container's share of its host."""


def usable_cpus() -> int:
    """Count the CPUs that this process may use. Unlike `os.cpu_count`, this heeds a pod's or a Slurm job's limit."""
    from joblib import cpu_count

    return int(cpu_count())
