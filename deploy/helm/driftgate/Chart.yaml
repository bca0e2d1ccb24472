apiVersion: v2
name: driftgate
description: A production monitor for machine-learning models.
type: application
version: 0.1.0
appVersion: "0.1.0"
