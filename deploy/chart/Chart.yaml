apiVersion: v2
name: actorpool
description: A gRPC compute service for game servers
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
