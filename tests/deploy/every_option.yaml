# Values that switch on every part of the chart.
image: registry.example.com/alignd:1-gpu
imagePullSecrets: [{ name: registry }]
gpus: 2
runtimeClassName: nvidia
apiKey: { secret: keys, entries: [new, old] }
env: { ALIGND_MAX_UPLOAD_BYTES: 4294967296, ALIGND_ACCESS_LOG: false, ALIGND_STALL_SECONDS: 44.5 }
jobs: { secret: store, storage: "s3://speech/jobs" }
envFrom: [{ secretRef: { name: hub } }]
modelVolume: { emptyDir: {} }
disruptionBudget: { maxUnavailable: 25% }
service: { port: 80, annotations: { a: b } }
httpRoute:
  enabled: true
  parentRefs: [{ name: public, namespace: gateways, sectionName: https }]
  hostnames: [alignd.example.com]
ingress:
  enabled: true
  host: alignd.example.com
  tlsSecret: certificate
  annotations: { nginx.ingress.kubernetes.io/proxy-body-size: 4g }
serviceMonitor: { enabled: true, labels: { release: monitoring } }
alerts: { enabled: true, labels: { release: monitoring } }
autoscaling: { enabled: true, prometheusUrl: "http://prometheus.monitoring:9090" }
corpus:
  source: my recordings
  volume: { persistentVolumeClaim: { claimName: speech } }
  shards: 3
  parallelism: 2
  args: [--format, ctm, --min-confidence, 0.5]
podAnnotations: { a: b }
podLabels: { team: speech }
nodeSelector: { pool: gpu }
tolerations: [{ key: nvidia.com/gpu, operator: Exists }]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{ matchExpressions: [{ key: zone, operator: In, values: [a] }] }]
