name: escore
description: Protein alignment, search and conservation with a protein language model
categories:
  - Sequence Analysis
  - Proteomics
type: unrestricted
auto_tool_repositories:
  name_template: "{{ tool_id }}"
  description_template: "{{ tool_name }}, from the escore-plugins suite"
suite:
  name: suite_escore
  description: Protein alignment, search and conservation with a protein language model
  type: repository_suite_definition
