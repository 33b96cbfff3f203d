"""What the benchmarks of time and memory share."""

import pickle
from abc import ABC, abstractmethod
from pathlib import Path


class Measured(ABC):
    """One call, timed and weighed on each of `params`.

    asv counts a process's whole peak as the benchmark's. So inputs are made, and kernels compiled,
    in the earlier process that runs `setup_cache`. asv tells those methods apart by their source
    line, so each subclass has its own, which calls `store_inputs`.
    """

    params: list[str]
    param_names = ("input",)
    timeout = 600
    rounds, number, repeat = 1, 1, (7, 15, 5.0)

    @abstractmethod
    def prepare(self, name):
        """The arguments of `call`."""

    @abstractmethod
    def call(self, *arguments):
        """What is measured."""

    def store_inputs(self):
        for name in self.params:
            arguments = self.prepare(name)
            self.call(*arguments)
            Path(f"{name}.pickle").write_bytes(pickle.dumps(arguments))

    def setup(self, name):
        with open(f"{name}.pickle", "rb") as file:
            self.arguments = pickle.load(file)

    def time_call(self, name):
        self.call(*self.arguments)

    def peakmem_call(self, name):
        self.call(*self.arguments)
