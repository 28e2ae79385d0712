"""From a real log to a better policy.

`fitting` turns a log into a pipeline's settings, `checking` tries those on months that they did not
see, and `searching` looks for better policies and rosters. All three run on `evaluating`.
"""
