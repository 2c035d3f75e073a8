"""Gives each server of Nova's fake hypervisor a console log, which a test writes to console/ID."""

import pathlib

from nova.virt import fake


def read_console(self, context, instance):
    log = pathlib.Path("console", instance.uuid)
    return log.read_text() if log.exists() else ""


fake.FakeDriver.get_console_output = read_console
