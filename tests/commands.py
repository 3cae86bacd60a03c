"""The command line in a process of its own, for runs that last until Ctrl-C."""

import signal
import subprocess
import sys
import threading
from contextlib import contextmanager


@contextmanager
def running(line, *words):
    """Yields the process. After Ctrl-C, its `err` is what was not yet read of standard error."""
    command = [sys.executable, "-m", "crossbearing", *line.split(), *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    def hear_ctrl_c():  # a job that a script puts in the background inherits deafness to it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, preexec_fn=hear_ctrl_c, **pipes) as process:
        watchdog = threading.Timer(150, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
            process.err = process.stderr.read()
            watchdog.cancel()


def told(process, words):
    """The next line of standard error that has `words`."""
    return next(line for line in process.stderr if words in line)


def page_of(process):
    return told(process, "the page is at").split()[-1]
