apiVersion: v2
name: gpud
description: Tensor operations on another machine's GPU
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
