apiVersion: v2
name: alignd
description: A fast service for forced alignment, CTC scoring and word error rate
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
