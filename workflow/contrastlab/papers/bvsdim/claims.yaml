# The paper's claims, in our words. docs/reports.md describes the tests.
# A claim compares the cells `a` and `b` of each of its pairs. Both also have the keys of `cell`,
# and a list there makes a case of each value.

- id: bvsdim_beats_stdim
  section: "6.2"
  claim: BVS-DIM from shuffled frames beats ST-DIM.
  test: paired
  cell: {table: table2, metric: f1}
  pairs: [{a: {model: bvsdim_gl_ll_0.80}, b: {model: stdim_c}}]

- id: consecutive_bvsdim_beats_stdim
  section: "6.1"
  claim: BVS-DIM from consecutive frames beats ST-DIM, at both frame skips.
  test: paired
  cell: {table: table1, metric: f1}
  pairs:
    - {a: {model: bvsdim_consecutive}, b: {model: stdim_c}}
    - {a: {model: frameskip_bvsdim_consecutive}, b: {model: frameskip_stdim_c}}

- id: larger_frame_skip
  section: "6.1"
  claim: BVS-DIM's lead over ST-DIM is greater at the larger frame skip.
  test: paired
  cell: {table: table1, metric: f1}
  pairs:
    - a: {model: frameskip_bvsdim_consecutive}
      b: {model: frameskip_stdim_c}
      less: {a: {model: bvsdim_consecutive}, b: {model: stdim_c}}

- id: random_pairs
  section: "6.2"
  claim: ST-DIM does worse with random pairs of frames than with consecutive ones.
  test: paired
  cell: {table: table2, metric: f1}
  pairs: [{a: {model: stdim_c}, b: {model: stdim_r}}]

- id: frames_beat_noise
  section: "6.2"
  claim: Views mixed with other frames beat views mixed with noise.
  test: paired
  cell: {table: table2, metric: f1}
  pairs: [{a: {model: bvsdim_gl_ll_0.80}, b: {model: bvsdim_noise_gl_ll_0.80}}]

- id: amdim_fails
  section: "6.2"
  claim: AMDIM's views do worse than both ST-DIM's and BVS-DIM's.
  test: paired
  cell: {table: table2, metric: f1}
  pairs:
    - {a: {model: stdim_c}, b: {model: amdim}}
    - {a: {model: bvsdim_gl_ll_0.80}, b: {model: amdim}}
