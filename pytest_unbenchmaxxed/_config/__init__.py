"""What the user asked for. It knows nothing of pytest's objects, and of the package only `_errors`.

`settings` declares each setting once, with a reader from `values`. Every pytest run loads those two, so
they stay cheap. `variables`, `toml_reading` and `ini` read the places where people write settings,
`tables` says what `ubx.toml` may hold. `spelling` says which setting a name means, `credentials` knows a key,
`sources` ranks the places, and `reference` writes the manual's table.
"""
