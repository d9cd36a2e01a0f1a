"""Reading DRN, against Storm's own reader."""

import tempfile
from pathlib import Path

import stormpy

import exactvat
from benchmarks import storm
from benchmarks.timing import best_time, heading, ratio, row, seconds


def run():
    heading("Loading DRN", "Chain", "Size", "exactvat", "Storm, float")
    with tempfile.TemporaryDirectory() as folder:
        for name, (file, constants, label) in storm.CHAINS.items():
            path = Path(folder) / f"{name}.drn"
            # Storm's reader is far slower on crowds with all its labels, so this keeps the one that is compared.
            stormpy.io.export_to_drn(storm.build(file, constants, label, float, only_label=True)[0], str(path))
            ours, model = best_time(exactvat.load, lambda path=path: [path])
            theirs, chain = best_time(stormpy.build_model_from_drn, lambda path=path: [str(path)])
            assert len(model.states) == chain.nr_states + 1
            row(
                name,
                f"{path.stat().st_size / 1e6:.0f} MB",
                seconds(ours),
                f"{seconds(theirs)} ({ratio(theirs / ours)})",
            )
