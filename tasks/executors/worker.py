"""A worker process: imports the model, then answers pickled calls until its parent has gone."""

import os
import pickle
import sys
import traceback
from queue import SimpleQueue
from threading import Thread

from tasks.runs.compute import warm_up


def serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not land among the answers.
    calls: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=[calls], daemon=True).start()
    warm_up()
    while True:
        answer = _answer(calls.get())
        try:
            answers.write(answer)
            answers.flush()
        except BrokenPipeError:
            os._exit(0)


def _answer(call: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(call)
        return pickle.dumps((function(*arguments), None))
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return pickle.dumps((None, error))


def _listen(calls: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent ends, however it ends, and the worker then stops even in mid-call."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
