variants:
  best:
    fuse: manual
    schedule:
      - auto_fuse: {}
      - vectorize: {loops: [b_c.i], lanes: [8]}
      - partition: {buffer: a, kind: cyclic, dim: 1, factor: 4}
      - partition: {buffer: c, dim: 1}
