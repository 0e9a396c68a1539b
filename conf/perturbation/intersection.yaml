_target_: rulelens.data.perturbations.intersection
rate: 0.0
other: null      # such as {race: Black}; null adds a random attribute
opposite: false  # also flip in the opposite corner
