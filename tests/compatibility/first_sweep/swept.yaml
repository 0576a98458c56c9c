kernel: swept.c
flow: estimate
variants:
  best: {optimize: {budget: {dsp: 4}}}
explore:
  space:
    clock_ns: [5, 10]
    lanes: [1, 2]
  schedule:
    - unroll: {loop: c.i, factor: "{lanes}"}
  search: adaptive
  points: 3
  constraints: {dsp: {max: 8}}
