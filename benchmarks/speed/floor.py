"""The least that a fresh, confined process for each answer takes: a fork, the filter and the answer's work.

No result is sent back, timed or compared. `engine` starts this as a script, so that the process stays small.
"""

import ctypes
import gc
import marshal
import os
import struct
import sys
import time
import typing  # noqa: F401  Most of HumanEval imports it.

PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
REHEARSALS = 16


def run(problem):
    code, name, inputs = marshal.loads(problem)
    exec(code, names := {})
    for arguments in inputs:
        names[name](*arguments)


def main():
    workers, steps, problems = marshal.load(sys.stdin.buffer)
    libc, code = ctypes.PyDLL(None), ctypes.create_string_buffer(steps)
    program = struct.pack("HP", len(steps) // 8, ctypes.addressof(code))
    assert not libc.prctl(PR_SET_NO_NEW_PRIVS, 1, None, None, None)
    for problem in problems[:REHEARSALS]:
        run(problem)
    gc.freeze()
    started = time.perf_counter()
    for worker in range(workers):
        if not os.fork():
            for problem in problems[worker::workers]:
                if not libc.fork():
                    assert not libc.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program)
                    run(problem)
                    os._exit(0)
                assert not os.wait()[1]
            os._exit(0)
    assert not any(os.wait()[1] for _ in range(workers))
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main()
