# A treesweep cluster on AWS. docs/aws.md goes from an account to the table, and says what it costs.
# Run `ray up cluster.yaml` from this folder, after creating docs/clusters/aws-account.yaml's bucket and roles.
cluster_name: treesweep
max_workers: 9
upscaling_speed: 5
idle_timeout_minutes: 3

# Ray's security group admits SSH, and the cluster's own nodes. Nothing here adds to it.
provider:
  type: aws
  region: us-west-2
  # A stopped node's disk is still paid for.
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  container_name: treesweep
  head_image: &cpu_image rayproject/ray:2.61.0-py311-cpu
  # The GPU workers'. Ray's autoscaler fails on a `worker_image` with no `image`.
  image: rayproject/ray:2.61.0-py311-gpu
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    # It schedules and scores. With no CPUs on offer, no trial runs there.
    resources: {CPU: 0}
    max_workers: 0
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
      IamInstanceProfile: {Name: treesweep-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, DeleteOnTermination: true}
  gpu:
    # One T4. If you change the type, change `resources` to match.
    resources: {CPU: 4, GPU: 1}
    min_workers: 0
    max_workers: 5
    node_config:
      InstanceType: g4dn.xlarge
      ImageId: *image
      IamInstanceProfile: {Name: treesweep-worker}
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk
  cpu:
    # Small models are quickest here. A sweep rents the kinds of node that its models need.
    resources: {CPU: 16}
    min_workers: 0
    max_workers: 4
    docker: {worker_image: *cpu_image}
    node_config:
      InstanceType: m6a.4xlarge
      ImageId: *image
      IamInstanceProfile: {Name: treesweep-worker}
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk

# This checkout goes to every node, less what .gitignore names. Keep your data out of it.
file_mounts:
  /home/ray/treesweep: .
rsync_filter: [.gitignore]
rsync_exclude: [.venv]

setup_commands:
  - command -v g++ || (sudo apt-get update -qq && sudo apt-get install -y -qq g++)
  # An environment of its own: our versions would break the image's packages, and theirs would break ours.
  - test -x ~/venv/bin/pip || python -m venv ~/venv
  - cd ~/treesweep && ~/venv/bin/pip install --quiet --constraint constraints.txt --editable '.[cluster]'
  - |-
    printf 'export %s\n' 'PATH=~/venv/bin:$PATH' RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI= > ~/treesweep.env
  - grep -q treesweep.env ~/.bashrc || echo 'source ~/treesweep.env' >> ~/.bashrc

# With these, a sweep on the head needs no address=, out= or tracking_uri=. For another bucket, change TREESWEEP_OUT.
head_setup_commands:
  - |-
    account=$(~/venv/bin/python -c 'import boto3; print(boto3.client("sts").get_caller_identity()["Account"])') && printf 'export %s\n' RAY_ADDRESS=auto "TREESWEEP_OUT=s3://treesweep-$account/runs" TREESWEEP_TRACKING_URI=http://127.0.0.1:5000 >> ~/treesweep.env

head_start_ray_commands:
  - ray stop
  - env -u RAY_ADDRESS ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
  # The lock keeps a second `ray up` from starting a second server.
  - |-
    mkdir -p ~/mlflow && cd ~/mlflow && MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false setsid --fork flock --nonblock lock mlflow server --host 127.0.0.1 --port 5000 --workers 1 --backend-store-uri sqlite:///mlflow.db >> log 2>&1 < /dev/null && sleep 1

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
