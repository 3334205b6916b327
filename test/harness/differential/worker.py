"""A process that compiles and launches one kernel after another.

Loading LLVM anew for each kernel would cost about as much as compiling it. The process is separate
from its caller so that a crash or a hang costs only the kernel that caused it.
"""

import multiprocessing
import signal
import sys
from dataclasses import dataclass

from harness.guards import Guards
from harness.paths import BUILD

TIMEOUT_SECONDS = 120


@dataclass
class Outcome:
    verdict: str  # "passed", "refused" or "failed"
    report: str = ""


def launch(text, options, grid, tensors, arguments):
    """The outcome so far, and the tensors afterwards. `arguments` are numbers and tensor names."""
    import tdkit
    from harness.machine import Machine

    try:
        compiled = tdkit.compile(text, **options)
    except tdkit.Error as error:
        is_refusal = error.status == "unsupported" and str(error).startswith("<string>:")
        return Outcome("refused" if is_refusal else "failed", str(error)), {}
    pages = Guards(at_end=False)  # So that alignment is the same in every run.
    tensors = {name: pages.place(data) for name, data in tensors.items()}
    try:
        kernel = compiled.load(simulate=compiled.target != "cpu")
        Machine(compiled.target).guarded(kernel[grid], *(tensors.get(a, a) for a in arguments))
    except tdkit.Error as error:
        return Outcome("failed", str(error)), {}
    except AssertionError:
        return Outcome("failed", "the result depends on where the tensors lie"), {}
    return Outcome("passed"), tensors


def serve(connection):
    sys.path.insert(0, str(BUILD / "python"))
    while True:
        try:
            request = connection.recv()
        except EOFError:
            return
        signal.alarm(TIMEOUT_SECONDS)
        connection.send(launch(*request))
        signal.alarm(0)


class Worker:
    def __init__(self):
        self.process = self.connection = None

    def start(self):
        context = multiprocessing.get_context("spawn")  # The caller may have threads.
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=[theirs], daemon=True)
        self.process.start()
        theirs.close()

    def stop(self):
        """Returns the exit status. The next launch starts a new process."""
        if not self.process:
            return None
        process, self.process = self.process, None
        self.connection.close()
        process.join()
        return process.exitcode

    def launch(self, *request):
        """Calls the function `launch` in the other process."""
        if not self.process:
            self.start()
        try:
            self.connection.send(request)
            outcome, tensors = self.connection.recv()
        except (EOFError, ConnectionError):
            status = self.stop()
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return Outcome("failed", "timed out" if status == -signal.SIGALRM else cause), {}
        if outcome.verdict == "failed":
            self.stop()  # An error may leave a device unusable.
        return outcome, tensors
