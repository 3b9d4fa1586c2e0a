# One sweep as a KubeRay job. Build the image with the Dockerfile beside this file, change the lines marked EDIT, and:
#   kubectl create secret generic treesweep-bucket --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
#   kubectl apply -f docs/clusters/kuberay.yaml
# The pods go when it ends. `treesweep status`, `sync` and `ui` on the bucket work from your own machine.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: treesweep-table5
spec:
  # EDIT. gpus_per_trial is needed: with no worker up, nothing says that there will be GPUs.
  entrypoint: treesweep sweep grid=table5 data=s3://BUCKET/mscoco out=s3://BUCKET/runs gpus_per_trial=0.25
  shutdownAfterJobFinishes: true
  # If the head is lost, a new cluster resumes from the bucket.
  backoffLimit: 2
  rayClusterSpec:
    rayVersion: 2.61.0
    enableInTreeAutoscaling: true
    autoscalerOptions:
      idleTimeoutSeconds: 180
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          containers:
            - name: head
              image: &image registry.example.org/treesweep:0.2.0  # EDIT
              envFrom: &bucket
                - secretRef: {name: treesweep-bucket}
              resources:
                requests: {cpu: "2", memory: 12Gi}
                limits: {cpu: "2", memory: 12Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 5
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                envFrom: *bucket
                resources:
                  requests: {cpu: "4", memory: 14Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "4", memory: 14Gi, nvidia.com/gpu: "1"}
