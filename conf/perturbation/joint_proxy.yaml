_target_: rulelens.data.perturbations.joint_proxy
rate: 0.0
strength: 0.8
