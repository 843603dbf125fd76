apiVersion: v2
name: mooring
description: A Cluster API infrastructure provider for vSphere
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [cluster-api, vsphere]
annotations:
  licenses: Apache-2.0
