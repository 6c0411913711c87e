"""The one way through a command: plan, and then in waves get tasks, buy answers, grade and look.

`resuming` settles the settings, `plan` the suite and contestants, and `preflight` checks all before paying.
`waves` is the loop, and `supply` does a wave's paid work. It knows neither pytest nor any study by name.
"""
