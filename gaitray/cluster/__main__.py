"""`python -m gaitray.cluster start ...` is `ray start ...` without its calls to outside hosts."""

from ray.scripts.scripts import main

from gaitray.cluster.session import offline

with offline(loopback=False):
    main()
