- doc: Five thioredoxin-like proteins
  job:
    proteins:
      class: File
      path: ../test-data/family.fa
      filetype: fasta
    model: facebook/esm2_t6_8M_UR50D
  outputs:
    distances:
      asserts:
        - that: has_n_lines
          n: 6
    tree:
      asserts:
        - that: has_text
          text: "'sp|P0AA25|THIO_ECOLI':"
    heat map:
      asserts:
        - that: has_size
          min: 20000
