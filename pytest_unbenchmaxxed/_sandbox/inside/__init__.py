"""What runs in the sandbox. It is sent to a Python without this package, so it may import only the standard
library, itself, `_values` and `limits`. A server's modules are listed in `pool`.

bootstrap             receives the server's modules
    supervisor        holds the jobs, times each call and never runs untrusted code
        zygote        one for each hash seed: a warm interpreter that never sees a job
            runner    forked for one job and confined before it receives the code
        runner.js     started for one job, confined in the same way
guest                 the first process of a workspace
probe, probe.js       the self-test's untrusted code
"""
