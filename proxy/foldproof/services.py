"""What all requests share."""

import os
from contextlib import ExitStack

from foldproof.ledger.ledger import Ledger
from foldproof.ledger.store import claim
from foldproof.models import Models
from foldproof.plugin.handoff import Handoff
from foldproof.recall.index import Index
from foldproof.request.head import Kits
from foldproof.settings import Settings
from foldproof.wires.base import Kit


class Services:
    def __init__(self, settings: Settings, kit: Kit) -> None:
        self.settings = settings
        self.handoff = Handoff()
        with ExitStack() as opened:
            opened.callback(os.close, claim(settings.data_dir))
            self.ledger = Ledger(settings.data_dir)
            opened.callback(self.ledger.store.close)
            self.kits = Kits(self.ledger.store, kit)
            self.models = Models(self.ledger.store, settings.window)
            self.index = Index(self.ledger)
            opened.callback(self.index.close)
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()
