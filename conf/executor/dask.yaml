_target_: rulelens.sweep.execution.executors.dask.Dask
address: null  # the scheduler, such as tcp://127.0.0.1:8786; null starts a cluster on this machine
