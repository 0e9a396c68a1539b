_target_: rulelens.mitigation.DropProtected
proxies: true
strength: 0.3
