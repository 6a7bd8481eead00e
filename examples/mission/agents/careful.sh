#!/bin/sh
# Does the job.
printf 'def stock(levels, sku):\n    return levels.get(sku, 0)\n' > shop.py
