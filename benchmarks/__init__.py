"""The measurements that the docs cite. Run `python -m benchmarks --help` in the checkout."""
