"""Ray and MLflow. Importing this package first keeps both from contacting outside addresses."""

from orchestrator.backends.environment import apply_defaults

apply_defaults()
