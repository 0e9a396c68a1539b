_target_: rulelens.mitigation.DropProtected
