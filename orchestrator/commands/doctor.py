"""`treesweep doctor`: say whether this machine is ready for a sweep."""

import json
from argparse import Namespace
from collections.abc import Iterator

from orchestrator.run.readiness import Finding, gpus, software, storage, tracking, training
from orchestrator.spec.values import from_environment
from orchestrator.store.locations import named_store
from orchestrator.training.loop import CPU, prepare_process


def _findings(arguments: Namespace) -> Iterator[Finding]:
    yield from software()
    if arguments.out or from_environment("out"):
        yield storage(named_store(arguments.out))
    if uri := arguments.tracking_uri or from_environment("tracking_uri"):
        yield tracking(uri)
    devices, findings = gpus()
    yield from findings
    prepare_process(threads=1, device=next(iter(devices), CPU))
    yield from training(devices)


def run(arguments: Namespace) -> int:
    findings = []
    for finding in _findings(arguments):
        findings.append(finding)
        if not arguments.json:
            print(f"{finding.state:5}  {finding.subject:26}  {finding.detail}", flush=True)
    faults = [finding.subject for finding in findings if finding.state == "fault"]
    if arguments.json:
        print(json.dumps({"ready": not faults, "findings": [finding._asdict() for finding in findings]}, indent=2))
    else:
        print(f"\nThis machine is not ready: see {', '.join(faults)}." if faults else "\nThis machine is ready.")
    return 1 if faults else 0
