"""A mechanism driver for Neutron that binds every port, and carries no traffic."""

from neutron_lib.plugins.ml2.api import MechanismDriver


class Driver(MechanismDriver):
    @property
    def connectivity(self):
        return "l2"

    def initialize(self):
        """There is no agent to wait for."""

    def bind_port(self, context):
        segment = context.segments_to_bind[0]
        context.set_binding(segment["id"], "bridge", {}, status="ACTIVE")
