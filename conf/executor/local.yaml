_target_: rulelens.sweep.execution.executors.local.Local
