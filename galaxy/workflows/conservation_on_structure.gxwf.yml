class: GalaxyWorkflow
label: Conservation on a structure
doc: Predicts a protein's conservation, and makes a table, a picture and a coloured structure.
license: MIT
inputs:
  protein:
    type: data
    doc: The whole protein's sequence.
  structure:
    type: data
    format: [pdb, cif]
    doc: A structure of it, or of part of it.
  model:
    type: string
    restrictOnConnections: true
    doc: The language model.
outputs:
  table:
    outputSource: conserve/table
  picture:
    outputSource: conserve/picture
  coloured structure:
    outputSource: conserve/coloured
steps:
  conserve:
    tool_id: escore_conserve
    state:
      protein:
        given: both
      vectors:
        source: model
      extras: [picture]
    in:
      protein|input: protein
      protein|structure: structure
      vectors|model: model
