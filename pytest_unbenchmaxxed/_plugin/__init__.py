"""The only code that knows pytest: flags in; items, workers, the terminal and the exit status out.

Every pytest run loads `entry`. A flag leads on to `start`, which hands a benchmark to `controller`, and an
xdist worker to `worker`. Only `internals` knows pytest's and xdist's private parts. It may import anything.
"""
