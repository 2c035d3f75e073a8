"""Runs the main function of the module that the first argument names."""

import importlib
import sys

sys.argv.pop(0)
module = importlib.import_module(sys.argv[0])
if sys.argv[0] == "nova.cmd.compute":
    importlib.import_module("hypervisor")
sys.exit(module.main())
