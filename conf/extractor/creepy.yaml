# Paper 1's setting. The paper does not state its relevance threshold.
_target_: rulelens.extractors.CReEPy
clustering: cream
depth: 3
components: 2
threshold: 0.01
relevance: 0.2
max_rules: null
