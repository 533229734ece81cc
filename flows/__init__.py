"""The Prefect flows. They hold no logic: each hands its parameters to a `Workspace`."""

import os

#: Prefect reports usage to its makers unless told not to. These must be set before it is imported.
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
for _name, _value in NO_TELEMETRY.items():
    os.environ.setdefault(_name, _value)
