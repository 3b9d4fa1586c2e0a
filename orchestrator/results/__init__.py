"""Select, score and report: functions over the store."""
