_target_: rulelens.sweep.execution.executors.slurm.Slurm
partition: null   # the cluster's default
timeout_min: 60   # for each task
mem_gb: 2
tasks: 100        # the most tasks in the job array; lowered to the cluster's limit
sbatch: {}        # further options, such as {account: lab, qos: short}
