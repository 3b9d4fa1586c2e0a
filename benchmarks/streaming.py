"""How much more memory a sweep takes on ten times as many objects.

python -m benchmarks.streaming [OBJECTS]

A whole sweep runs on two CPUs, from the authors' layout to the table: an epoch of V-PCFG on generated images of
256 x 256, with a narrow encoder so that the images are what could fill memory. The larger set repeats the smaller
one's objects. Memory is the proportional set size of the command and all its processes, Ray's object store included.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.memory import sample_memory
from data_pipelines.sources.partit.generator.write import generate_partit


def repeat(source: Path, target: Path, times: int) -> None:
    for folder in source.glob("*/*/*"):
        parent = target / folder.parent.relative_to(source)
        parent.mkdir(parents=True, exist_ok=True)
        for copy in range(times):
            (parent / f"{folder.name}-{copy}").symlink_to(folder)


def peak_memory(data: Path, scratch: Path) -> tuple[int, int]:
    """Return a sweep's peak memory and the size of its decoded images, both in bytes."""
    grid = scratch / "grid.yaml"
    out = scratch / f"runs-{data.name}"
    grid.write_text("configs: {model: vision_pcfg, encoder_width: 1}\nseeds: 1\nepochs: 1\ncpus: 2\n")
    command = [sys.executable, "-m", "orchestrator.sweep", f"grid={grid}", f"data={data}", f"out={out}"]
    peak = max(sample_memory(command))
    return peak, sum(path.stat().st_size for path in out.glob("data/*/pixels-*"))


def main() -> None:
    objects = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        peaks = []
        sizes = (objects * 2 // 5, objects // 10)
        generate_partit(scratch / "set", sizes={"chair": sizes, "table": sizes}, side=256)
        for times in (1, 10):
            repeat(scratch / "set", scratch / f"x{times}", times)
            peak, pixels = peak_memory(scratch / f"x{times}", scratch)
            peaks.append(peak)
            print(f"{objects * times:,} generated objects, {pixels / 1e9:.2f} GB of pixels: peak {peak / 1e9:.2f} GB")
    print(f"Ten times the objects take {peaks[1] / peaks[0]:.2f} times the memory.")


if __name__ == "__main__":
    main()
