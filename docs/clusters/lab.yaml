# A treesweep cluster on a lab's own machines. Change the lines marked EDIT, and from the checkout's folder run
#   ray up docs/clusters/lab.yaml
# Each machine needs SSH, rsync, python3.11 with venv and headers, and a C++ compiler. `ray up` ends any Ray that you
# already run on them, and adds one line to your ~/.bashrc there.
cluster_name: treesweep-lab

provider:
  type: local
  head_ip: 192.0.2.10  # EDIT
  worker_ips: [192.0.2.11]  # EDIT

auth:
  ssh_user: lab  # EDIT
  # It is copied to the head, which logs in to the workers with it. Make one for this purpose.
  ssh_private_key: ~/.ssh/treesweep  # EDIT

# This checkout goes to every machine, less what .gitignore names.
file_mounts:
  ~/.treesweep/checkout: .
rsync_filter: [.gitignore]
rsync_exclude: [.venv]

setup_commands:
  # The machines may share a home folder, so they take turns.
  - |-
    cd ~/.treesweep && flock lock sh -c 'python3.11 -m venv venv && venv/bin/pip install --quiet --constraint checkout/constraints.txt --editable "checkout[encoders]"'
  # EDIT TREESWEEP_OUT: a folder that every machine mounts at the same path, or a bucket.
  - |-
    printf 'export %s\n' 'PATH=~/.treesweep/venv/bin:$PATH' RAY_ADDRESS=auto 'TREESWEEP_OUT="/shared/runs"' RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 > ~/.treesweep/env
  - grep -qs .treesweep/env ~/.bashrc || echo 'source ~/.treesweep/env' >> ~/.bashrc

# Ray 2.61's newer autoscaler never starts a worker of the `local` provider.
head_start_ray_commands:
  - ray stop
  - env -u RAY_ADDRESS RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
