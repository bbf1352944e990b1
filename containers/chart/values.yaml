# Required: where you pushed the image that containers/Dockerfile builds.
image: ""
imagePullSecrets: []

replicas: 1

# What each daemon requests. With a count of 0, it may be ready with no GPU.
gpu:
  resource: nvidia.com/gpu # or amd.com/gpu, gpu.intel.com/i915
  count: 1

# Threads, and the memory of cpu:0, follow the limits here.
resources:
  requests: {cpu: 1, memory: 2Gi}

# A Secret whose entry "keys" is a key file. Without one, the chart makes a key, and keeps it.
existingSecret: ""

# How long sessions may go on once a pod is told to stop.
drainSeconds: 60

# A claim for each daemon, so that tuning and cached weights outlive its pod.
persistence:
  enabled: false
  size: 20Gi # more than --weight-cache
  storageClass: ""

# More of gpud's options, such as --max-memory=8192.
extraArgs: []

podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "9783"

runtimeClassName: ""
supplementalGroups: [] # the group of /dev/dri/renderD*, for AMD and Intel cards
nodeSelector: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
affinity: {}
