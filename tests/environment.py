"""Keep the tests away from the cluster, store, tracking server and cloud account of whoever runs them."""

import os
import resource

# A user's own value would send a test's sweep, or its requests, to their services.
_USERS_SERVICES = (
    "RAY_ADDRESS",
    "TREESWEEP_OUT",
    "TREESWEEP_TRACKING_",
    "MLFLOW_TRACKING_",
    "MLFLOW_REGISTRY_",
    "DATABRICKS_",
    "AWS_",
    "GOOGLE_APPLICATION_CREDENTIALS",
)
_SETTINGS = {
    # With no keys, S3's client would look for the user's, and then ask a cloud's metadata address.
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "no_proxy": "127.0.0.1,127.0.0.2,localhost",
}


def confine():
    for name in list(os.environ):
        if name.startswith(_USERS_SERVICES):
            del os.environ[name]
    os.environ.update(_SETTINGS)
    # Some tests make Ray abort, and each dump would take gigabytes.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
