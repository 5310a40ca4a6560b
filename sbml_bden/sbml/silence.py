"""Around every call of roadrunner: it logs nothing, and the user's log level and locale come back afterwards."""

import locale
import threading


class _Silence:
    """Both belong to the whole process: the first thread in notes them, and the last one out restores them."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        from roadrunner import Logger

        with self._lock:
            if not self._inside:
                self._level, self._locale = Logger.getLevel(), locale.setlocale(locale.LC_ALL)
                Logger.setLevel(Logger.LOG_FATAL)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        from roadrunner import Logger

        with self._lock:
            self._inside -= 1
            if self._inside:
                return
            if Logger.getLevel() == Logger.LOG_FATAL:  # or else the user has just set another
                Logger.setLevel(self._level)
            # The libraries switch to the C locale and back. Two threads that do so at once can leave it there.
            if locale.setlocale(locale.LC_ALL) == "C":
                locale.setlocale(locale.LC_ALL, self._locale)


silence = _Silence()
