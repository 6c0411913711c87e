"""The server. Standard library only: it is sent over a pipe to an interpreter without this package.

supervisor        holds the jobs, times each call and never runs untrusted code
    zygote        one for each hash seed: a warm interpreter that never sees a job
        child     forked for one job and confined before it receives the code
    node          started for one job, confined in the same way
"""
