_target_: rulelens.mitigation.Reweighing
