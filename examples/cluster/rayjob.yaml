# A study on Kubernetes, with the KubeRay operator:  kubectl apply -f rayjob.yaml
# THIS FILE HAS NOT BEEN RUN. Replace the words in capitals.
#
# The image holds gaitray. Only the head needs the volume, with the study, its data and the output
# folder. The secret holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and, for a
# service other than Amazon's, AWS_ENDPOINT_URL.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: gaitray
spec:
  # --gpus asks for GPU nodes, which do not exist yet.
  entrypoint: gaitray run /study/study.yaml --out /study/out --store s3://BUCKET/store --gpus 8
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}  # no job runs beside the driver
      template:
        spec:
          containers:
            - name: head
              image: IMAGE
              resources:
                limits: {cpu: 2, memory: 8Gi}
              envFrom: [{secretRef: {name: SECRET}}]
              volumeMounts: [{name: study, mountPath: /study}]
          volumes:
            - {name: study, persistentVolumeClaim: {claimName: VOLUME}}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: IMAGE
                resources:
                  limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
                envFrom: [{secretRef: {name: SECRET}}]
