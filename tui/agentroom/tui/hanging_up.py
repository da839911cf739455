"""Lets the control room end when its terminal is gone.

Textual's writer dies of the first write that fails. Its queue then fills, and the next write blocks
the event loop for ever, with the serve lock held and the running turns unrecorded.
"""

import os
import signal

from textual.drivers import linux_driver
from textual.drivers._writer_thread import WriterThread


class HangingUpWriter(WriterThread):
    def run(self) -> None:
        try:
            super().run()
        except OSError:
            os.kill(os.getpid(), signal.SIGHUP)
            while self._queue.get() is not None:
                pass


def hang_up_with_the_terminal() -> None:
    # The driver offers no other way to choose its writer.
    vars(linux_driver)["WriterThread"] = HangingUpWriter
