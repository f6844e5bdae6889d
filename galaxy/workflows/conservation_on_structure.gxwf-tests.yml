- doc: Thioredoxin, on a made-up straight chain
  job:
    protein:
      class: File
      path: ../test-data/thioredoxin.fa
      filetype: fasta
    structure:
      class: File
      path: ../test-data/straight_chain.pdb
      filetype: pdb
    model: facebook/esm2_t6_8M_UR50D
  outputs:
    table:
      asserts:
        - that: has_n_lines
          n: 110
    picture:
      asserts:
        - that: has_size
          min: 20000
    coloured structure:
      asserts:
        - that: has_text_matching
          expression: "CA  CYS A  33 .* 1\\.00 [5-9]\\d\\.\\d\\d"
        - that: not_has_text
          text: "99.99"
