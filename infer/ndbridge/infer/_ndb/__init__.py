"""The `.ndb` file: reading one, and exporting a network as one."""
