_target_: rulelens.data.perturbations.subgroup
rate: 0.0
where: ${oc.select:dataset.subgroup,null}  # null is a random one
