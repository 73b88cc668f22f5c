"""A real proxy, on its own data folder, in front of the scripted provider."""

from contextlib import ExitStack
from dataclasses import replace

from foldproof.http.server import Proxy
from foldproof.settings import Settings
from foldproof.sim import Agent, Provider, StockModel, Workload, made_up_files


class Rig:
    def __init__(self, folder, window=40_000, folds=True, limits=None, provider_window=None, **settings):
        self.folder, self._limits = folder, limits
        self.settings = Settings(port=0, data_dir=folder, window=window, **settings)
        self.work = Workload(0, made_up_files(), lines=60)
        self._running = ExitStack()
        self.provider = Provider(StockModel(self.work, folds=folds), window=provider_window or window or 200_000)
        self.provider.__enter__()
        self.proxy = self._running.enter_context(Proxy(self.settings, limits))

    @property
    def url(self):
        return f"{self.proxy.url}/bili/{self.provider.url}"

    @property
    def ledger(self):
        return self.proxy.pipeline.services.ledger

    def agent(self, dialect="anthropic", **options):
        return Agent(dialect, self.url, **options)

    def newest(self):
        """The branch at the newest step."""
        return self.ledger.branch(self.ledger.store.query("SELECT max(id) FROM steps")[0][0])

    def run_to_fold(self, agent, blocks=1):
        """Work until this branch has that many blocks."""
        for _ in range(1000):
            self.work.run(agent, steps=1)
            if len(self.newest().blocks) >= blocks:
                return
        raise AssertionError("no fold came")

    def restart(self, **changes):
        """A new proxy on the same folder and port."""
        self._running.close()
        self.settings = replace(self.settings, port=self.proxy.port, **changes)
        self.proxy = self._running.enter_context(Proxy(self.settings, self._limits))

    def stop_proxy(self):
        self._running.close()

    def close(self):
        self._running.close()
        self.provider.__exit__(None, None, None)
