class: GalaxyWorkflow
label: Protein distances and tree
doc: Embeds proteins once, then makes their distance matrix, tree and heat map.
license: MIT
inputs:
  proteins:
    type: data
    format: [fasta]
    doc: Protein sequences with unique ids.
  model:
    type: string
    restrictOnConnections: true
    doc: The language model.
outputs:
  distances:
    outputSource: distance/distances
  tree:
    outputSource: distance/tree
  heat map:
    outputSource: distance/picture
steps:
  embed:
    tool_id: escore_embed
    state:
      vectors:
        source: model
      advanced:
        last_layer_only: true
    in:
      input: proteins
      vectors|model: model
  distance:
    tool_id: escore_distance
    state:
      vectors:
        source: embeddings
      plot: true
    in:
      input: proteins
      vectors|embeddings: embed/embeddings
