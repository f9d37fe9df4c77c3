"""Loading plugins, and guarding every call to one."""
