apiVersion: v2
name: muster
description: An agent on every GPU node, and a coordinator that checks the idle ones
type: application
version: 0.4.0
appVersion: 0.4.0
kubeVersion: ">=1.25.0-0"
