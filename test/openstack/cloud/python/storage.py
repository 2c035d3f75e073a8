"""A volume driver for Cinder that accepts every request, and stores no data."""

from cinder.volume.driver import VolumeDriver


class Driver(VolumeDriver):
    def _update_volume_stats(self):
        self._stats = {
            "volume_backend_name": "storage",
            "vendor_name": "test",
            "driver_version": "1",
            "storage_protocol": "test",
            "total_capacity_gb": "infinite",
            "free_capacity_gb": "infinite",
            "reserved_percentage": 0,
        }

    def get_volume_stats(self, refresh=False):
        self._update_volume_stats()
        return self._stats

    def initialize_connection(self, volume, connector, **kwargs):
        return {"driver_volume_type": "fake", "data": {}}

    def clone_image(self, *args, **kwargs):
        """Claims to have cloned the image, so that Cinder does not copy it."""
        return {}, True


for call in ("check_for_setup_error", "create_volume", "extend_volume", "delete_volume",
             "create_export", "ensure_export", "remove_export", "terminate_connection"):
    setattr(Driver, call, lambda *args, **kwargs: None)
Driver.__abstractmethods__ = frozenset()
